"""crbm as a whole process sees it: start-up time, peak memory, and growth with the number of rows."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from types import ModuleType

import numpy as np

from ..data import Data
from ..jobs import CORES, Cell, Contenders, Job, Result, Task
from ..timing import fastest_warm, seconds_per_call

PEERS = ()

# These run by `python -c`, because importing this package would load what they measure.
START_UP = """
import sys, time
import numpy as np
row = np.load(sys.argv[2])
start = time.perf_counter()
import crbm
crbm.load(sys.argv[1]).embed(row)
print(time.perf_counter() - start)
"""

PEAK_MEMORY = """
import re, sys
from pathlib import Path
import numpy as np
import crbm

def megabytes(field):
    return int(re.search(field + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6

def fit(rows, n_hidden):
    settings = dict(method="pcd", k=1, batch_size=100, n_chains=100, n_iter=1, random_state=0, verbose=False)
    crbm.RBM(n_hidden, n_threads=int(sys.argv[2]), **settings).fit(rows)

rows = np.load(sys.argv[1])
fit(rows[:200, 400:410], 2)  # loads the modules that are imported on first use
Path("/proc/self/clear_refs").write_text("5")  # resets the peak
before = megabytes("VmRSS")
fit(rows, 500)
print(megabytes("VmHWM") - before)
"""


def printed_number(script: str, *arguments: object) -> float:
    return float(subprocess.check_output([sys.executable, "-c", script, *map(str, arguments)]))


def start_up(data: Data, crbm: ModuleType) -> float:
    with TemporaryDirectory() as folder:
        model, row = Path(folder, "model.npz"), Path(folder, "row.npy")
        crbm.from_parameters(data.reference_model()).save(model)
        np.save(row, data.mnist(1)[0])
        return median(printed_number(START_UP, model, row) for _ in range(7))


def peak_memory(data: Data, crbm: ModuleType) -> float:
    with TemporaryDirectory() as folder:
        rows = Path(folder, "rows.npy")
        np.save(rows, data.stored_rows("binarized_mnist"))
        return printed_number(PEAK_MEMORY, rows, CORES)


def growth(task: Task, data: Data, crbm: ModuleType) -> float:
    parameters, rows = data.reference_model(), data.stored_rows("binarized_mnist")
    small = fastest_warm(Job(task, parameters, rows).runs(crbm))
    (large,) = Job(task, parameters, np.tile(rows, (10, 1))).runs(crbm)
    before, tenfold, after = map(seconds_per_call, (small, large, small))
    return 2 * tenfold / (before + after)


def cells(data: Data) -> Iterator[Cell]:
    def cell(name: str, measured: str, unit: str, probe: Callable[[Data, ModuleType], float]) -> Cell:
        def measure(contenders: Contenders) -> Result:
            result = Result(measured, unit=unit)
            with result.attempt("crbm"):
                result.values["crbm"] = probe(data, contenders["crbm"])
            return result

        return Cell(name, measure)

    yield cell("import, load and first embed", "beyond `import numpy`", "s", start_up)
    yield cell("peak memory of a PCD fit", "beyond data and imports; weights: 1.6 MB", " MB", peak_memory)
    tenfold = "time for 500,000 rows over that for 50,000"
    yield cell("growth of an epoch", tenfold, "x", partial(growth, "epoch"))
    yield cell("growth of free energy", tenfold, "x", partial(growth, "free_energy"))
