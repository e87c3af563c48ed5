"""Exported models, compiled by the C compiler or run by ONNX Runtime, against the Python API."""

import errno
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from compiled_models import AWKWARD, N_HIDDEN, VARIANTS, Case, assert_matches, make_case

import crbm
from crbm.export import to_c, to_onnx


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def cases():
    return {"first": make_case("mixed", "spin"), "second": make_case("discrete", "drelu")}


@pytest.fixture(scope="module")
def program(cases, tmp_path_factory):
    """Two models in one folder and one program."""
    if os.name != "posix" or not shutil.which("cc"):
        pytest.skip("There is no cc.")
    folder = tmp_path_factory.mktemp("export")
    for name, case in cases.items():
        to_c(case.rbm, folder, name)
    shutil.copy(Path(__file__).parent / "c" / "exported" / "main.c", folder)
    subprocess.run("cc -std=c11 -Og -Wall -Wextra -Werror -pthread *.c -lm", shell=True, cwd=folder, check=True)
    return lambda command, given=b"": subprocess.run([folder / "a.out", command], input=given, capture_output=True)


@pytest.mark.parametrize("name", ["first", "second"])
def test_c_gives_pythons_numbers_from_many_threads(program, cases, name):
    result = program(name, cases[name].rows.tobytes())
    assert result.returncode == 0
    results = np.frombuffer(result.stdout, [("features", np.float32, N_HIDDEN), ("free_energy", float)])
    assert_matches(cases[name], results["features"], results["free_energy"])


def test_c_reports_a_bad_row(program, cases):
    result = program("first", np.full_like(cases["first"].rows, 7).tobytes())
    assert result.returncode == 1 and b"A cell is" in result.stderr


def test_names_and_labels_stay_text_in_c(program, cases):
    rbm = cases["first"].rbm
    expected = [str(text) for name in rbm.visible_ for text in (name, *rbm.categories_.get(name, ()))]
    assert set(AWKWARD) < set(expected)
    assert program("names").stdout.decode().split("\0")[:-1] == expected


@pytest.mark.parametrize("name", ["", "2nd", "_a", "a-b", "../a", "a\n", "é", "int x; //", "crbm", "a_crbm_job", None])
def test_a_name_that_c_cannot_take_is_refused(cases, tmp_path, name):
    with pytest.raises(ValueError, match=r"^name "):
        to_c(cases["first"].rbm, tmp_path / "new", name)
    assert not contents(tmp_path)


def test_to_c_replaces_only_its_own_files(cases, tmp_path):
    (tmp_path / "main.c").write_text("int main(void) {}")
    to_c(cases["first"].rbm, tmp_path)
    first = contents(tmp_path)
    with pytest.raises(FileExistsError, match=r"main\.c was not written by to_c"):
        to_c(cases["first"].rbm, tmp_path, "main")
    to_c(cases["second"].rbm, tmp_path)
    assert {path.name for path, content in contents(tmp_path).items() if first[path] != content} == {
        "model.c",
        "model.h",
    }


@pytest.mark.parametrize(("export", "n_good_moves"), [(to_c, 0), (to_c, 1), (to_c, 7), (to_onnx, 0)])
def test_a_failure_leaves_the_earlier_export(cases, tmp_path, monkeypatch, export, n_good_moves):
    export(make_case("binary", "binary").rbm, tmp_path / "model")
    before, replace, moves = contents(tmp_path), os.replace, iter(range(1000))

    def fail_once(source, target):
        if next(moves) == n_good_moves:
            raise OSError(errno.ENOSPC, "No space left")
        replace(source, target)

    monkeypatch.setattr(os, "replace", fail_once)
    with pytest.raises(OSError, match="No space"):
        export(cases["first"].rbm, tmp_path / "model")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("export", [to_c, to_onnx])
@pytest.mark.parametrize("cells", [[2**30, 2**30 + 1, 5], [1e60, 2.5e60, 4.1e60]])
def test_a_column_that_float32_cannot_hold_is_refused_by_name(tmp_path, export, cells):
    kind = "categorical" if isinstance(cells[0], int) else "gaussian"
    rbm = crbm.RBM(2, visible=kind, n_iter=1).fit(pd.DataFrame({"serial": cells}))
    with pytest.raises(ValueError, match=r"Column 'serial' .*float32"):
        export(rbm, tmp_path / "model")
    assert not contents(tmp_path)


def onnx_session(rbm, folder):
    to_onnx(rbm, folder / "model.onnx")
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    return onnxruntime.InferenceSession(folder / "model.onnx", providers=["CPUExecutionProvider"])


@pytest.mark.parametrize(("columns", "hidden"), [variant for variant in VARIANTS if "drelu" not in variant])
def test_onnx_gives_pythons_numbers(tmp_path, columns, hidden):
    case = make_case(columns, hidden)
    assert_matches(case, *onnx_session(case.rbm, tmp_path).run(["features", "free_energy"], {"rows": case.rows}))


@pytest.mark.parametrize("hidden", ["binary", "spin"])
def test_onnx_does_not_overflow(tmp_path, hidden):
    rbm, rows = crbm.RBM.from_weights([[900, -900]], [0, 0], [0], hidden=hidden), np.eye(2, dtype=np.float32)
    assert_matches(Case(rbm, rows, rows), *onnx_session(rbm, tmp_path).run(None, {"rows": rows}))


@pytest.mark.parametrize(
    ("columns", "hidden", "cell"),
    [("binary", "binary", np.nan), ("reals", "spin", np.nan), ("codes", "binary", 3), ("spins", "spin", 0)],
)
def test_onnx_gives_nan_for_a_gap_or_an_unknown_label(tmp_path, columns, hidden, cell):
    rbm, _, rows = make_case(columns, hidden)
    rows[0, 0] = cell
    for output in onnx_session(rbm, tmp_path).run(None, {"rows": rows}):
        assert np.isnan(output[0]).all() and not np.isnan(output[1:]).any()


def test_onnx_lists_the_columns_and_labels(cases, tmp_path):
    rbm = cases["first"].rbm
    metadata = onnx_session(rbm, tmp_path).get_modelmeta().custom_metadata_map
    assert json.loads(metadata["columns"]) == list(rbm.visible_)
    assert json.loads(metadata["labels"]) == [rbm.categories_.get(name) for name in rbm.visible_]


def test_onnx_refuses_drelu_by_name(cases, tmp_path):
    with pytest.raises(ValueError, match="drelu"):
        to_onnx(cases["second"].rbm, tmp_path / "model.onnx")
