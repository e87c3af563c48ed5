"""Each command against a Python process that reads the same file and makes the same call, as a Markdown table.

The files are a CSV table with two real, four text and four 0/1 columns, some with gaps, and an .npy of 32 0/1 columns.
On request there are also "quoted", that table with its text in quotes and CRLF line ends; "wide", its cells in 1000
columns; and "floats", ten columns of 17-digit numbers with some gaps.
The command writes its result, in the format that it read; features go to .npy unless told. Python reads with
pandas.read_csv or numpy.load, and writes nothing but a fitted model. Times are the least of a few interleaved runs.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import crbm

from .data import clustered_rows

RATIO, SLACK = 1.2, 0.3  # the budget is RATIO × Python's time + SLACK seconds
N_HIDDEN = 16
FORMATS = ("csv", "npy", "quoted", "wide", "floats")
WIDENING = 100  # rows that make one wide row
READERS = {"csv": "import pandas; X = pandas.read_csv(DATA)", "npy": "import numpy; X = numpy.load(DATA)"}
COMMANDS = {
    "fit": (
        f"fit {{data}} -o {{out}}.npz -n {N_HIDDEN} --n-iter 1",
        f"crbm.RBM({N_HIDDEN}, n_iter=1).fit(X).save(OUT + '.npz')",
    ),
    "transform": ("transform {model} {data} -o {out}.{features}", "crbm.load(MODEL).transform(X)"),
    "score": ("score {model} {data} -o {out}.{format}", "crbm.load(MODEL).score_samples(X)"),
    "impute": ("impute {model} {data} -o {out}.{format}", "crbm.load(MODEL).impute(X)"),
    "sample": ("sample {model} -n {n_rows} -o {out}.{format}", "crbm.load(MODEL).sample(N_ROWS)"),
    "info": ("info {model}", "crbm.load(MODEL).settings_"),
}


def table(n_rows: int) -> pd.DataFrame:
    random, bits = np.random.default_rng(0), clustered_rows(n_rows, 14, 0.5).astype(int)
    columns = {f"real{n}": (3 * bits[:, n] + random.normal(size=n_rows)).round(4) for n in range(2)}
    colours = np.array(["red", "green", "blue", "black"], object)
    columns |= {f"text{n}": colours[2 * bits[:, n] + bits[:, n + 4]] for n in range(2, 6)}
    columns |= {f"flag{n}": bits[:, n] for n in range(10, 14)}
    frame = pd.DataFrame(columns)
    frame.loc[::100, "real0"] = frame.loc[5::100, "text2"] = None
    return frame


def wide_table(n_rows: int) -> pd.DataFrame:
    rows = table(n_rows * WIDENING)
    parts = (rows[part * n_rows : (part + 1) * n_rows].add_suffix(f"_{part}") for part in range(WIDENING))
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)


def float_table(n_rows: int) -> pd.DataFrame:
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 10))).add_prefix("real")
    frame.loc[::100, "real0"] = None
    return frame


def prepare(folder: Path, form: str, n_rows: int) -> dict[str, str | int]:
    """Writes the data, and a model of such data with its log Z known."""
    file_format = "npy" if form == "npy" else "csv"
    data, model = folder / f"data.{file_format}", folder / "model.npz"
    if file_format == "csv":
        rows = {"wide": wide_table, "floats": float_table}.get(form, table)(max(n_rows, 1000))
        style = {"quoting": csv.QUOTE_NONNUMERIC, "lineterminator": "\r\n"} if form == "quoted" else {}
        rows[:n_rows].to_csv(data, index=False, **style)
    else:
        rows = clustered_rows(max(n_rows, 1000), 32, 0.5).astype(np.uint8)
        np.save(data, rows[:n_rows])
    rbm = crbm.RBM(N_HIDDEN, n_iter=20, random_state=0).fit(rows[:1000])
    rbm.log_partition()
    rbm.save(model)
    return {"data": str(data), "model": str(model), "out": str(folder / "out"), "format": file_format, "n_rows": n_rows}


def seconds(arguments: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def race(name: str, fields: dict[str, str | int], n_rounds: int) -> tuple[float, float]:
    line, call = COMMANDS[name]
    command = ["-m", "crbm", *(word.format(**fields) for word in line.split())]
    constants = [f"{field.upper()} = {value!r}" for field, value in fields.items()]
    reading = [READERS[str(fields["format"])]] if "{data}" in line else []
    script = ["-c", "\n".join(["import crbm", *constants, *reading, call])]
    return tuple(np.min([(seconds(command), seconds(script)) for _ in range(n_rounds)], axis=0))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.cli", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(READERS))
    parser.add_argument("--features", choices=READERS, default="npy", help="what transform writes")
    parser.add_argument("--rows", nargs="+", type=int, default=[10, 1_000_000])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(f"| Command | File | Rows | Shell | Python | Within {RATIO}× + {SLACK} s |\n|---|---|--:|--:|--:|---|")
    for form in options.formats:
        for n_rows in [max(n // WIDENING, 10) for n in options.rows] if form == "wide" else options.rows:
            with tempfile.TemporaryDirectory() as folder:
                fields = prepare(Path(folder), form, n_rows) | {"features": options.features}
                for name in options.only:
                    shell, python = race(name, fields, options.rounds)
                    verdict = "yes" if shell <= RATIO * python + SLACK else "no"
                    row = name, form, f"{n_rows:,}", f"{shell:.2f} s", f"{python:.2f} s", verdict
                    print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
