"""Each command against the same call from Python, and how commands fail."""

import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import crbm
from crbm import _fitting
from crbm._cli import main
from crbm._trainer import Trainer

QUICK = "-n 4 --n-iter 3 --seed 1"


def quick_fit(X):
    return crbm.RBM(4, n_iter=3, random_state=1).fit(X)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main(line.split()) == status, capsys.readouterr().err
        return capsys.readouterr()

    return run


@pytest.fixture
def table(run):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "height": rng.normal(170, 10, 60).round(1),
            "colour": rng.choice(["red", "green", "blue"], 60),
            "floor": rng.integers(1, 5, 60),
            "member": rng.integers(2, size=60),
        }
    )
    frame.loc[3, "height"] = frame.loc[5, "colour"] = None
    frame.to_csv("table.csv", index=False)
    quick_fit(frame).save("model.npz")
    return frame


def test_fit_gives_pythons_model_and_says_what_it_read(run, table):
    out, err = run(f"fit table.csv -o new.npz {QUICK}")
    assert np.array_equal(crbm.load("new.npz").components_, quick_fit(table).components_)
    assert isinstance(crbm.load("new.npz").sample(3), pd.DataFrame)
    assert not out and sorted(os.listdir()) == ["model.npz", "new.npz", "table.csv"]
    words = " ".join(err.split())
    for phrase in ("60 rows", "height gaussian", "colour categorical 3 labels: 'blue'", "member binary 0 or 1"):
        assert phrase in words


def test_fit_takes_types_and_parameters(run, table):
    out = run(f"fit table.csv -o new.npz {QUICK} -q --drop height --type floor=gaussian --l2 0.5 -k 2 --method cd")
    rbm = crbm.load("new.npz")
    assert rbm.visible_ == {"colour": "categorical", "floor": "gaussian", "member": "binary"}
    assert rbm.settings_.items() >= {"l2": 0.5, "k": 2, "method": "cd"}.items()
    assert out == ("", "")


def test_transform_score_and_sample_match_python(run, table):
    rbm = crbm.load("model.npz")

    def result(line):
        return pd.read_csv(io.StringIO(run(line).out))

    assert np.array_equal(result("transform model.npz table.csv").astype(np.float32), rbm.transform(table))
    assert np.array_equal(np.loadtxt(run("score model.npz table.csv").out.split()[1:]), rbm.score_samples(table))
    expected = rbm.sample(20, given={"colour": "red", "floor": 2}, random_state=3)
    pd.testing.assert_frame_equal(
        result("sample model.npz -n 20 --seed 3 --given colour=red --given floor=2"), expected
    )
    run("transform model.npz table.csv --draw --seed 2 -o features.npy")
    assert np.array_equal(np.load("features.npy"), rbm.transform(table, draw=True, random_state=2))


def test_impute_changes_only_the_gaps(run):
    frame = pd.DataFrame({"size": [2.5] * 9, "tag": ["=x"] * 9, "flag": [True] * 9})
    crbm.RBM(2, visible={"size": "gaussian"}, n_iter=1).fit(frame).save("model.npz")
    text = 'Title\nid;size;tag;flag\n"007";2,50e0;=x;TRUE\n\n"a;""\nb"; "1,10"; {};{}\n=1;1,0;=x;TRUE\n'
    Path("gaps.csv").write_text(text.format("NA", ""))
    assert run("impute model.npz gaps.csv").out == text.format("'=x", "TRUE")
    Path("gaps.csv").write_bytes(b"size;tag;flag\r\n1,25;=x;1\r\n;=x;1\r\n")
    run("impute model.npz gaps.csv -o gaps.csv")
    assert Path("gaps.csv").read_bytes() == b"size;tag;flag\r\n1,25;=x;1\r\n2,5;=x;1\r\n"


@pytest.mark.parametrize(
    ("text", "gaps"),
    [
        ("\ufeffa,b\r\n{},x\n\n1,{}\r1,x\r\n {} ,x", ["", '""', "NA"]),
        ('a b\n  {}   "x"\n1  {}\r\n', ["NA", "NA"]),
        ('a,note,b\n{},"two,\r\nlines",{}\n1,5" disk,{}', ["", "", ""]),
        ("a,b\n1,x", []),
    ],
)
def test_impute_keeps_every_other_byte(run, text, gaps):
    crbm.RBM(2, visible={"a": [1]}, n_iter=1).fit(pd.DataFrame({"a": [1] * 9, "b": ["x"] * 9})).save("model.npz")
    Path("gaps.csv").write_bytes(text.format(*gaps).encode())
    run("impute model.npz gaps.csv -o filled.csv")
    assert Path("filled.csv").read_bytes() == text.format("1", "x", "x" if "note" in text else "1").encode()


def test_impute_writes_decimal_commas_if_another_column_has_them(run):
    crbm.RBM(2, visible="gaussian", n_iter=1).fit(pd.DataFrame({"a": [1.5] * 9, "b": [2.5] * 9})).save("model.npz")
    Path("gaps.csv").write_text("a;b\n1,5;1\n2,25;\n")
    assert run("impute model.npz gaps.csv").out == "a;b\n1,5;1\n2,25;2,5\n"


def test_no_command_needs_pandas(run, table, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    run(f"fit table.csv -o new.npz {QUICK}")
    for command in ("transform", "score", "impute"):
        assert len(run(f"{command} model.npz table.csv").out.splitlines()) == 61
    assert run("sample model.npz -n 0").out == "height,colour,floor,member\n"
    assert isinstance(crbm.load("new.npz").sample(3), pl.DataFrame)


def test_arrays_in_and_out(run):
    images = np.random.default_rng(0).integers(2, size=(40, 2, 3)).astype(np.float32)
    images[:, 0, 0], images[7, 1, 1] = np.arange(40), np.nan
    np.save("images.npy", images)
    run(f"fit images.npy --drop 0 -o model.npz {QUICK}")
    rbm = quick_fit(images.reshape(40, 6)[:, 1:])
    images[7, 1, 1] = rbm.impute(images.reshape(40, 6)[:, 1:])[7, 3]
    run("impute model.npz images.npy --drop 0 -o filled.npy")
    assert np.array_equal(np.load("filled.npy"), images)
    run("sample model.npz -n 7 --seed 1 -o new.csv")
    run("score model.npz new.csv -o scores.npy")
    assert np.allclose(np.load("scores.npy"), rbm.score_samples(rbm.sample(7, random_state=1)))


def test_a_table_without_a_header_remembers_what_was_dropped(run, table):
    table.to_csv("bare.csv", index=False, header=False)
    run(f"fit bare.csv --drop 1 -o model.npz {QUICK}")
    assert run("transform model.npz bare.csv").out == run("transform model.npz bare.csv --drop 1").out


def test_a_family_from_file_to_fasta(run):
    sequences = ["".join(row) for row in np.random.default_rng(0).choice(list("MKFLW-"), (30, 8))]
    sequences += [sequences[0]] * 5 + ["MKXLWMKF"]
    Path("family.fasta").write_text("".join(f">s{number}\n{row}\n" for number, row in enumerate(sequences)))
    assert "8 sites" in run(f"fit family.fasta -o model.npz {QUICK}").err
    rbm = quick_fit(sequences)
    assert np.array_equal(crbm.load("model.npz").components_, rbm.components_)
    assert run("sample model.npz --given 2=W --seed 0").out.split()[1::2] == rbm.sample(
        10, given={2: "W"}, random_state=0
    )
    assert run("impute model.npz family.fasta").out.split()[-2:] == [">s35", rbm.impute(sequences)[-1]]


def test_info(run, table):
    assert {"hidden: 4 binary units", "visible: 4 columns", "n_updates: 3"} <= {*run("info model.npz").out.split("\n")}


def test_an_unknown_label_is_one_line_of_warning(run, table):
    Path("new.csv").write_text("height,colour,floor,member\n170,pink,1,0\n")
    out, err = run("score model.npz new.csv")
    assert out == "log_likelihood\n-inf\n" and err.startswith("crbm: Column 'colour' holds 'pink'")
    assert "--missing" in err.splitlines()[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv -o old", "absent.csv: No such file"),
        ("fit table.csv -o old --drop weight", "no column 'weight'"),
        ("fit table.csv -o old --drop 0,1,2,3", "leaves none"),
        ("fit table.csv -o old -n 0", "n_components must be"),
        ("fit table.csv -o old --type height=binary", "--type [COLUMN=]TYPE"),
        ("fit table.csv -o absent/model.npz", "folder is missing"),
        ("fit table.csv -o table.csv", "would replace table.csv"),
        ("score table.csv model.npz -o old", "not a crbm model"),
        ("sample model.npz --given colour=pink -o old", "no label 'pink'"),
        ("sample model.npz -o rows.npy", "hold labels"),
        ("sample model.npz -o model.npz", "would replace model.npz"),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(run, table, line, message):
    Path("old").write_text("old")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    out, err = run(line, status=1)
    assert not out and err.count("\n") == 1 and message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_wrong_option_is_one_line(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["fit", "a.csv", "-o", "b", "--type", "age=real"])
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.parametrize(("module", "package"), [("polars", "polars"), ("Bio.SeqIO.FastaIO", "biopython")])
def test_a_missing_extra_says_what_to_install(run, monkeypatch, module, package):
    Path("data").write_text("a,b\n1,0\n" if module == "polars" else ">a\nACGT\n")
    monkeypatch.setitem(sys.modules, module, None)
    for user in ("crbm._cli.tables", "crbm._cli.texts"):
        monkeypatch.delitem(sys.modules, user, raising=False)
    [line] = run("fit data -o model.npz", status=1).err.splitlines()
    assert f"pip install {package}" in line and ".[files]" in line


def test_arrays_give_the_same_csv_without_the_extra(run, monkeypatch):
    np.save("rows.npy", np.random.default_rng(0).random((30, 5)) < 0.5)
    run("fit rows.npy -o model.npz -n 3 --n-iter 2")
    with_polars = run("transform model.npz rows.npy").out.splitlines()
    monkeypatch.setitem(sys.modules, "polars", None)
    without = run("transform model.npz rows.npy").out.splitlines()
    assert without[0] == with_polars[0]
    np.testing.assert_array_equal(
        *(np.loadtxt(lines[1:], np.float32, delimiter=",") for lines in (without, with_polars))
    )


def die(*_):
    raise MemoryError


@pytest.mark.parametrize(
    ("stop", "status"),
    [(lambda: signal.raise_signal(signal.SIGINT), 130), (lambda: signal.raise_signal(signal.SIGTERM), 130), (die, 1)],
    ids=["ctrl-c", "terminated", "killed"],
)
def test_a_stopped_fit_resumes_to_the_same_model(run, table, monkeypatch, stop, status):
    command = "fit table.csv -n 4 --n-iter 300 --seed 1 -q -o "
    run(command + "whole.npz")
    old, advance = Path("model.npz").read_bytes(), Trainer.advance

    def advance_until_stopped(trainer, *arguments):
        if os.path.exists("model.npz.checkpoint"):
            stop()
        advance(trainer, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(_fitting, "CHECKPOINT_SECONDS", 0)
        patch.setattr(Trainer, "advance", advance_until_stopped)
        run(command + "model.npz", status)
    assert Path("model.npz").read_bytes() == old
    assert "stopped before its end" in run("info model.npz.checkpoint").out
    table[::-1].to_csv("other.csv", index=False)
    assert "to other data" in run(command.replace("table", "other") + "model.npz --resume", 1).err
    assert "with random_state=1, not 2" in run(command + "model.npz --resume --seed 2", 1).err
    Path("loud.npz.checkpoint").write_bytes(Path("model.npz.checkpoint").read_bytes())
    assert run(command.replace("-q", "--threads 1") + "loud.npz --resume").err.startswith("Resuming after")
    assert np.array_equal(crbm.load("loud.npz").components_, crbm.load("whole.npz").components_)
    assert not run(command + "model.npz --resume").err
    assert np.array_equal(crbm.load("model.npz").components_, crbm.load("whole.npz").components_)
    assert not os.path.exists("model.npz.checkpoint")


def test_a_checkpoint_is_neither_needed_nor_replaced_unseen(run, table):
    assert "starts from the beginning" in run(f"fit table.csv -o new.npz {QUICK} --resume").err
    os.rename("new.npz", "new.npz.checkpoint")
    assert "will replace new.npz.checkpoint" in run(f"fit table.csv -o new.npz {QUICK}").err


def test_pipes_in_a_real_process(table):
    """The reader leaves early, as `head` does."""
    environment = os.environ | {"PYTHONPATH": str(Path(crbm.__file__).parents[1])}
    command = [sys.executable, "-m", "crbm", "transform", "model.npz", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=environment, **pipes) as process:
        process.stdin.write(pd.concat([table] * 500).to_csv(index=False).encode())
        process.stdin.close()
        assert process.stdout.readline() == b"rbm0,rbm1,rbm2,rbm3\n"
        process.stdout.close()
        assert not process.stderr.read()
    assert process.returncode != 0


def test_the_demo_beats_independent_pixels(run):
    independent, model, best = (float(line.split()[-1]) for line in run("demo").out.splitlines()[3:6])
    assert (independent + best) / 2 < model <= best
