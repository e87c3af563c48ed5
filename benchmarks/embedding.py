"""Time the 784 x 500 reference model as others embed it, and print a Markdown table. Runs on Linux, with `cc`."""

import argparse
import ctypes
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np

import crbm

from . import launch, report, timing
from .contenders import with_onnxruntime
from .contenders.with_crbm import from_parameters
from .data import Data
from .jobs import CORES, Job, Run

N_SINGLE_ROWS = 1000
N_TIMED_CALLS = 100_000
N_THREAD_ROUNDS = 15

Row = tuple[str, float, str, float]  # two named times


def compile_export(rbm: crbm.RBM) -> ctypes.CDLL:
    with TemporaryDirectory() as folder:
        crbm.export.to_c(rbm, folder)
        sources, library = [Path(__file__).with_suffix(".c"), *Path(folder).glob("*.c")], Path(folder, "model.so")
        flags = ["-O2", "-shared", "-fPIC", "-fno-semantic-interposition", "-I", folder]
        subprocess.run(["cc", *flags, *sources, "-lm", "-o", library], check=True)
        return ctypes.CDLL(str(library))


def embed_from_c(job: Job) -> Iterator[Run]:
    rbm, out = from_parameters(job.parameters), np.empty(job.n_hidden, np.float32)
    embed_each, arguments = (
        compile_export(rbm).embed_each,
        (out.ctypes, job.rows.ctypes, ctypes.c_size_t(len(job.rows))),
    )
    if embed_each(*arguments) or not np.allclose(out, rbm.embed(job.rows[-1]), atol=1e-5):
        raise RuntimeError("The exported model gives other features than the package.")
    yield lambda: embed_each(*arguments)


def against_onnx_runtime(job: Job) -> Row:
    result = timing.race(job, {"crbm": SimpleNamespace(embed=embed_from_c), "onnxruntime": with_onnxruntime})
    if result.failed:
        raise SystemExit(1)
    return "ONNX Runtime", result.values["onnxruntime"], "exported C", result.values["crbm"]


def tail_latency(job: Job) -> Row:
    embed, out, clock = from_parameters(job.parameters).embed, np.empty(job.n_hidden, np.float32), time.perf_counter
    seconds = np.empty(N_TIMED_CALLS)
    for call, row in enumerate(list(job.rows) * (N_TIMED_CALLS // len(job.rows))):
        start = clock()
        embed(row, out)
        seconds[call] = clock() - start
    return "99th percentile", np.percentile(seconds, 99), "median", np.median(seconds)


def two_threads(job: Job) -> Row:
    rbm = from_parameters(job.parameters, n_threads=1)
    outs = [np.empty((len(job.rows), job.n_hidden), np.float32) for _ in range(2)]

    def seconds(pool: ThreadPoolExecutor) -> float:
        return timing.seconds_per_call(lambda: list(pool.map(lambda out: rbm.transform(job.rows, out=out), outs)), 0.1)

    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(2) as two:
        alone, together = zip(*[(seconds(one), seconds(two)) for _ in range(N_THREAD_ROUNDS)], strict=True)
    return "one thread", median(alone), "two threads", median(together)


def show(check: str, row: Row) -> None:
    first_name, first, second_name, second = row
    times = [
        f"{report.format_value(value, 's')}, {name}" for name, value in ((first_name, first), (second_name, second))
    ]
    report.print_row([check, *times, f"**{first / second:.2f}x**"])


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.embedding", description=__doc__)
    parser.add_argument("--data", type=Path, default=launch.DATA_FOLDER, metavar="DIR", help="the data sets' folder")
    data = Data(parser.parse_args().data)
    if not data.folder.is_dir():
        parser.error(f"there is no folder {data.folder}; name the data sets' folder with --data")
    single_rows = Job("embed", data.reference_model(), data.mnist(N_SINGLE_ROWS))
    batch = Job("features", single_rows.parameters, data.mnist())

    print(report.heading("embedding", CORES, {}))
    report.print_row(["Check", "Time", "Against", "Ratio"])
    report.print_row(["---", "---:", "---:", "---:"])
    show("one row's features", against_onnx_runtime(single_rows))
    show("`embed` from Python", tail_latency(single_rows))
    if CORES > 1:
        show(f"two `transform`s of {len(batch.rows):,} rows", two_threads(batch))
    else:
        print("\nTwo threads need two cores.")


if __name__ == "__main__":
    main()
