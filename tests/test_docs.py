"""The documentation's code and the examples, run on small generated data.

A page's `python` blocks run in order, in one namespace that starts with the names of `inputs`, in a folder with the
files of `folder`. So do the `$ crbm` lines of its `console` blocks. A block right after `<!-- not run -->` is skipped.
Every fit is cut to two passes.
"""

import os
import re
import runpy
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import dask.array
import joblib
import matplotlib.pyplot as plt
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import crbm
from crbm import _fitting
from crbm._cli import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run -->\s*)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
IMPORTED = {"np": np} | {
    each.__name__: each for each in (crbm, onnxruntime, GridSearchCV, LogisticRegression, MinMaxScaler, make_pipeline)
}
EXAMPLES = {
    "images.py": ("images.npy out.png", "Log-likelihood of held-out images: -"),
    "protein_family.py": ("family.fasta out.png", "New sequences"),
    "table_with_gaps.py": ("table.csv out.csv name", "age: gaussian, 20 gaps"),
    "ising.py": ("2.5", "samples  energy per spin"),
}


@pytest.fixture
def inputs():
    rng = np.random.default_rng(0)
    X = (rng.random((200, 16)) < 0.3).astype(np.float32)
    table = pd.DataFrame({"age": rng.normal(40, 10, 200), "colour": rng.choice(["red", "green", "blue"], 200)})
    table.loc[::10, "age"] = np.nan
    return {
        "X": X,
        "y": rng.integers(2, size=200),
        "X_new": X[:10],
        "X_test": X[:20],
        "X_with_gaps": np.where(np.eye(10, 16), np.nan, X[:10]),
        "table": table,
        "sequences": ["".join(row) for row in rng.choice(list("ACDEFWY-"), (100, 12))],
        "rbm": crbm.RBM(8, n_iter=2, random_state=0).fit(X),
        "rows": X,
        "y_test": rng.integers(2, size=20),
        "old": BernoulliRBM(4, n_iter=1).fit(X),
        "dask_rows": dask.array.from_array(X),
        "client": SimpleNamespace(get_executor=lambda: None),  # a real one takes seconds to start
    } | IMPORTED


@pytest.fixture
def folder(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("rows.npy", inputs["X"])
    np.save("images.npy", 255 * inputs["X"].reshape(-1, 4, 4))
    inputs["table"].assign(name=[f"n{row}" for row in range(200)]).to_csv("table.csv", index=False)
    inputs["rbm"].save("model.npz")
    Path("family.fasta").write_text("".join(f">s{n}\n{row}\n" for n, row in enumerate(inputs["sequences"])))
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture
def quick(monkeypatch):
    fit = _fitting.fit

    def brief_fit(earlier, X, sample_weight, params, keep):
        fit(earlier, X, sample_weight, params._replace(n_iter=min(params.n_iter or 2, 2), max_time=None), keep)

    monkeypatch.setattr(_fitting, "fit", brief_fit)
    with joblib.parallel_config("sequential"):  # other processes would not have the patch
        yield


def run_console(block):
    for line in re.findall(r"^\$ crbm (.*)", block, re.MULTILINE):
        assert main(shlex.split(line, comments=True)) == 0, line


@pytest.mark.usefixtures("folder", "quick")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=os.path.basename
)
def test_a_pages_code_runs(page, inputs):
    text = page.read_text("utf-8")
    for block in BLOCK.finditer(text):
        skipped, language, code = block.groups()
        if language == "python" and not skipped:
            padding = "\n" * text.count("\n", 0, block.start(3))  # so that a traceback gives the page's line
            exec(compile(padding + code, page, "exec"), inputs)
        elif language == "console" and not skipped:
            run_console(code)


@pytest.mark.usefixtures("folder", "quick")
@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=os.path.basename)
def test_an_example_runs(script, monkeypatch, capsys):
    arguments, printed = EXAMPLES[script.name]
    monkeypatch.setattr(sys, "argv", [script.name, *arguments.split()])
    runpy.run_path(str(script), run_name="__main__")
    assert printed in capsys.readouterr().out
    assert all(os.path.getsize(name) for name in arguments.split() if name.startswith("out."))


def test_links_lead_to_files():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))]
    assert links and not [(page.name, link) for page, link in links if not (page.parent / link).exists()]


def test_the_api_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "make_api.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "Run `python docs/make_api.py`."
