"""Alignments, sequence weights, contacts and mutations, against plain NumPy."""

import gzip
import re

import numpy as np
import pytest

import crbm
from crbm.sequences import Alignment, contact_scores, mutation_effects, read_alignment, sequence_weights

PROTEIN = "ACDEFGHIKLMNPQRSTVWY-"
STOCKHOLM = """# STOCKHOLM 1.0
#=GF ID   test
#=GS one  AC P1

one      MK.F
#=GR one SS HH.H
two      M-pF
#=GC RF  xx.x

one      LW
two      Lx
#=GC RF  xx
//
"""


def spell(codes, letters="ACGT"):
    return ["".join(letters[code] for code in row) for row in codes]


def coupled_family(n_rows=600):
    """Random DNA in which site 8 pairs with site 1."""
    codes = np.random.default_rng(0).integers(4, size=(n_rows, 12))
    codes[:, 8] = 3 - codes[:, 1]
    return spell(codes)


def random_model(hidden):
    rbm = crbm.RBM(3, hidden=hidden, n_iter=1, random_state=0).fit(coupled_family(50))
    rbm.components_ = np.random.default_rng(1).normal(0, 0.4, rbm.components_.shape)
    return rbm


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.fasta", ">one\nMK-FLW\n>two\nM-PFLX\n"),
        ("wrapped.fa", ">one\nMK-\nFLW\n\n>two\nM-P F\nLX"),
        ("lower.fasta", ">>one\nmk.flw\n>>two\nm.pflx\n"),
        ("windows.txt", "\ufeff\r\n; comment\r\n>one \r\nMK-FLW\r\n>two\r\nM-PFLX\r\n"),
        ("mac.fasta", ">one\rMK-FLW\r>two\rM-PFLX\r"),
        ("padded.a2m", ">one\nMKaa-FLW\n>two\nM-..PFLX\n"),
        ("hh.A3M", "#6\t1\n>ss_pred\nCCHHCC\n>ss_conf\n998765\n>one\nMKaa-FLW\n>two\nM-PFLXc\n"),
        ("blocks.sto", STOCKHOLM),
    ],
)
@pytest.mark.parametrize("zipped", [False, True])
def test_every_format_gives_the_same_alignment(tmp_path, name, content, zipped):
    path = tmp_path / (name + ".gz" * zipped)
    path.write_bytes(gzip.compress(content.encode()) if zipped else content.encode())
    assert read_alignment(path) == (["one", "two"], ["MK-FLW", "M-PFLX"])


@pytest.mark.parametrize("name", ["family.sto", "family.a3m", "family.fasta", "family.fasta.gz"])
def test_a_damaged_file_is_refused_by_name_or_is_still_an_alignment(tmp_path, name):
    rng, path, n_refused = np.random.default_rng(0), tmp_path / name, 0
    content = (STOCKHOLM if "sto" in name else ">one\nMK-FLW\n>two\nM-PFLX\n").encode()
    content = gzip.compress(content, mtime=0) if name.endswith(".gz") else content
    for _ in range(300):
        path.unlink(missing_ok=True)  # overwriting would wait for the disk
        start, junk = rng.integers(len(content)), rng.choice(list(b"\0\xff\n\r >#/-.=Aa1"), rng.integers(3))
        path.write_bytes(content[:start] + bytes(junk.tolist()) + content[start + rng.choice([0, 1, 4, 9, 999]) :])
        try:
            names, sequences = read_alignment(path, match_only=bool(rng.integers(2)))
        except ValueError as error:
            if name not in str(error):
                raise
            n_refused += 1
        else:
            assert len(names) == len(sequences) and len(set(map(len, sequences))) == 1
            assert re.fullmatch(r"[A-Z*-]+", "".join(sequences))
    assert n_refused > 100


@pytest.mark.parametrize("content", [STOCKHOLM, ">one\nMK.FLW\n>two\nM-pFLX\n"])
def test_match_only_drops_insert_columns(tmp_path, content):
    (tmp_path / "family").write_text(content)
    assert read_alignment(tmp_path / "family", match_only=True).sequences[0] == "MKFLW"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no sequences"),
        (b">a\nAC\n>b\nACD\n>c\nACD\n", "'a' has 2 sites, where others have 3"),
        (b">a\nAC1\n", "'a' has '1' at site 2"),
        (b"CLUSTAL W\n\na ACD\n", "begins with 'CLUSTAL W'"),
        (b">caf\xe9\nACD\n", "Byte 4 is not utf-8"),
        (b"# STOCKHOLM 1.0\na ACD\n", "cut short"),
    ],
)
def test_bad_alignments_are_refused_by_name(tmp_path, content, message):
    (tmp_path / "bad.fasta").write_bytes(content)
    with pytest.raises(ValueError, match=rf"bad\.fasta: .*{message}"):
        read_alignment(tmp_path / "bad.fasta")


@pytest.mark.parametrize(
    ("name", "shape"),
    [("WW_domain_MSA.fasta", (17233, 31)), ("fn3.sto", (98, 117)), ("hhsuite_query.a3m", (59, 431))],
)
def test_public_alignments(shared, name, shape):
    sequences = read_alignment(shared / "proteins" / name).sequences
    assert (len(sequences), len(sequences[0])) == shape


@pytest.mark.parametrize(("n_rows", "n_sites"), [(1, 1), (37, 10), (300, 53), (20, 1100)])
def test_weights_count_neighbours(kernels, n_rows, n_sites):
    rng = np.random.default_rng(n_sites)
    codes = rng.choice(rng.integers(21, size=(4, n_sites)), n_rows)
    codes = np.where(rng.random(codes.shape) < 0.2 * rng.random((n_rows, 1)), rng.integers(21, size=codes.shape), codes)
    shared_sites = (codes[:, None] == codes).sum(axis=2)
    for percent in (0, 80, 90, 100):
        expected = 1 / ((100 * shared_sites > percent * n_sites) | (shared_sites == n_sites)).sum(axis=1)
        assert np.array_equal(sequence_weights(spell(codes, PROTEIN), percent / 100), expected)


def test_weights_do_not_depend_on_threads():
    sequences = spell(np.random.default_rng(0).integers(2, size=(8000, 16)))
    assert np.array_equal(sequence_weights(sequences, n_threads=1), sequence_weights(sequences, n_threads=3))


@pytest.mark.parametrize("arguments", [("ACGT",), ([],), (["ACGT"], 90), (["ACGT", "AC"],)])
def test_weights_refuse_what_is_no_alignment(arguments):
    with pytest.raises(ValueError, match="must be"):
        sequence_weights(*arguments)


def hidden_variances(rbm, inputs):
    """By summing or integrating over each unit's values."""
    params = {name: values[:, None] for name, values in rbm.unit_params_.items()}
    h = {"binary": np.array([0, 1]), "spin": np.array([-1, 1])}.get(rbm.hidden, np.linspace(-20, 20, 4001))
    energy = 0
    if rbm.hidden == "gaussian":
        energy = h**2 / (2 * params["hidden_variance"])
    if rbm.hidden == "drelu":
        plus, minus = (params[f"gamma_{side}"] * h**2 / 2 + params[f"theta_{side}"] * h for side in ("plus", "minus"))
        energy = np.where(h > 0, plus, minus)
    p = np.exp(inputs[..., None] * h - energy)
    p /= p.sum(axis=-1, keepdims=True)
    return p @ h**2 - (p @ h) ** 2


@pytest.mark.parametrize("hidden", ["binary", "spin", "gaussian", "drelu"])
def test_contact_scores_follow_the_formula(hidden):
    rbm, sequences = random_model(hidden), coupled_family(20) + coupled_family(1) * 9
    one_hot = np.array([[letter == each for letter in row for each in rbm.categories_[0]] for row in sequences])
    variances = hidden_variances(rbm, one_hot @ rbm.components_.T + rbm.intercept_hidden_)
    w = rbm.components_.reshape(3, 12, 5)[:, :, :4]  # without the gap
    w = w - w.mean(axis=2, keepdims=True)
    couplings = np.einsum("mia,mjb,m->ijab", w, w, np.average(variances, 0, sequence_weights(sequences)))
    norms = np.linalg.norm(couplings, axis=(2, 3)) * (1 - np.eye(12))
    expected = (norms - np.outer(norms.sum(0), norms.sum(0)) / norms.sum()) * (1 - np.eye(12))
    scores = contact_scores(rbm, sequences)
    assert np.allclose(scores, expected, atol=2e-3 * abs(expected).max())
    assert np.array_equal(scores, scores.T)


def test_a_planted_contact_comes_first_and_samples_keep_it():
    sequences = coupled_family()
    sequences[0] = "N" + sequences[0][1:]
    rbm = crbm.RBM(8, hidden="drelu", n_iter=150, learning_rate=0.1, l1=0, l2=1e-3, k=3, random_state=0).fit(sequences)
    assert divmod(contact_scores(rbm, sequences).argmax(), 12) == (1, 8)
    drawn = rbm.sample(50, given={1: "C"})
    assert {row[1] for row in drawn} == {"C"}
    assert sum(row[8] == "G" for row in drawn) > 35


def test_a_run_of_gaps_does_not_outrank_a_weak_contact():
    rng = np.random.default_rng(0)
    codes = rng.integers(4, size=(2000, 12))
    codes[:, 11] = np.where(rng.random(2000) < 0.4, codes[:, 6], codes[:, 11])
    codes[rng.random(2000) < 0.3, :3] = 4
    sequences = spell(codes, "ACGT-")
    rbm = crbm.RBM(8, hidden="drelu", n_iter=60, k=3, random_state=0).fit(sequences)
    assert divmod(contact_scores(rbm, sequences).argmax(), 12) == (6, 11)


@pytest.mark.parametrize("hidden", ["binary", "drelu"])
def test_mutation_effects_are_changes_in_log_probability(hidden):
    rbm, wild = random_model(hidden), "ACGT-ACGTACG"
    letters = rbm.categories_[0]
    mutants = [wild[:site] + letter + wild[site + 1 :] for site in range(12) for letter in letters]
    effects = mutation_effects(rbm, wild.lower())
    assert np.allclose(effects.ravel(), rbm.free_energy([wild]) - rbm.free_energy(mutants), atol=1e-4)
    assert not effects[range(12), [letters.index(letter) for letter in wild]].any()


def test_a_stop_codon_after_every_sequence_is_no_site(tmp_path):
    (tmp_path / "genes.fasta").write_text(">a\nMK-*\n>b\nM*F*\n")
    assert read_alignment(tmp_path / "genes.fasta").sequences == ["MK-", "M*F"]


def test_held_letters_may_be_lower_case():
    assert {row[4] for row in random_model("binary").sample(20, given={4: "c"})} == {"C"}


def test_misuse_is_explained():
    with pytest.raises(ValueError, match="'L' at site 2, which is an amino acid"):
        random_model("binary").score(["MKLA" * 3])
    with pytest.raises(ValueError, match="have 4 sites, but the model has 12"):
        random_model("binary").score(["ACGT"])
    with pytest.raises(ValueError, match=r"Pass its \.sequences"):
        crbm.RBM().fit(Alignment(["a", "b"], ["AC", "GT"]))
    with pytest.raises(ValueError, match="Site 2 holds 'N'"):
        mutation_effects(random_model("binary"), "ACNTACGTACGT")
    with pytest.raises(ValueError, match="model of sequences"):
        contact_scores(crbm.RBM.from_weights(np.ones((2, 4)), np.zeros(4), np.zeros(2)), ["ACGT"])
