"""A fit's own memory on a memory-mapped file of rows sorted by class. Linux only: `python -m benchmarks.streaming`.

The file's pages belong to the system's cache, which drops them at need, so only anonymous memory counts.
"""

from __future__ import annotations

import argparse
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np

import crbm

N_COLUMNS, N_CLASSES, BLOCK_ROWS = 784, 10, 2000
MOST_MEGABYTES = 300


def write_rows(path: Path, n_bytes: float) -> None:
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for _ in range(N_CLASSES):
            shares = np.where(rng.random(N_COLUMNS) < 0.15, 0.8, 0.02)
            block = rng.random((BLOCK_ROWS, N_COLUMNS)) < shares
            for _ in range(int(np.ceil(n_bytes / N_CLASSES / block.nbytes))):
                block.tofile(file)


def anonymous_megabytes() -> float:
    return int(re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=4)
    parser.add_argument("--folder", help="where to put the file for the length of the run")
    parser.add_argument("--dask", action="store_true", help="read the file through a Dask array")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(dir=options.folder) as folder, ThreadPoolExecutor(1) as pool:
        path = Path(folder) / "rows"
        write_rows(path, options.gigabytes * 1e9)
        rows = X = np.memmap(path, np.uint8, "r").reshape(-1, N_COLUMNS)
        if options.dask:
            import dask.array as da

            # Each chunk is a new array, as it would be if it were computed or downloaded.
            blocks = da.arange(len(X), chunks=10 * BLOCK_ROWS)
            rows = blocks.map_blocks(X.__getitem__, new_axis=1, chunks=(*blocks.chunks, N_COLUMNS), meta=X[:0].copy())
        peak = before = anonymous_megabytes()
        began = time.perf_counter()
        fitting = pool.submit(crbm.RBM(64, n_iter=1, k=1, random_state=0, verbose=False).fit, rows)
        while wait([fitting], timeout=0.005).not_done:
            peak = max(peak, anonymous_megabytes())
        seconds, score = time.perf_counter() - began, fitting.result().history_["train_log_likelihood"][-1]

    print(f"{X.nbytes / 1e9:.1f} GB, {len(X):,} rows: one pass in {seconds:.0f} s, log-likelihood {score:.1f}")
    print(f"Anonymous memory: {peak:.0f} MB at the peak, {before:.0f} MB before the fit")
    if peak > MOST_MEGABYTES:
        raise SystemExit(f"That is more than {MOST_MEGABYTES} MB.")


if __name__ == "__main__":
    main()
