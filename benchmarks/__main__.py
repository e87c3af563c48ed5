"""Time crbm beside its peers, interleaved in one run, and print Markdown tables.

suites:
  main        the headline jobs, on a 784 x 500 model (about 2 minutes per core count)
  wide        other shapes, densities and data sets, fresh and trained (about 3 minutes)
  units       categorical, Gaussian and dReLU units
  likelihood  annealed importance sampling and exact log Z
  process     crbm's start-up time, peak memory and growth with the number of rows
  check       no timing: the contenders' results against float64 formulas

A time is the median of a few interleaved rounds, after a warm-up. "Ratio" is the fastest peer's time
over crbm's, so above 1 crbm is faster. A peer over three times slower than the best is timed only once.
A peer with several ways to do a job (dense or sparse, MKL or oneDNN) is timed on its fastest.

The hand-written peers get their rows converted and batched beforehand, and train by the textbook update
without shuffling. crbm and scikit-learn are timed over their whole `fit`. Runs on Linux.
"""

import argparse
import os
import sys
from pathlib import Path

from . import launch, report
from .contenders import PEERS
from .suites import SUITES


def peer_list(text: str) -> list[str]:
    names = [] if text == "none" else text.split(",")
    for name in names:
        if name not in PEERS:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(PEERS)}")
    return names


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("suite", nargs="?", default="main", choices=SUITES, help="default: main; give it before --cores")
    add("--cores", nargs="+", type=int, default=[1], metavar="N", help="core counts, a pinned process each")
    add("--only", default="", metavar="SUBSTRING", help="run the jobs whose name holds this, in any case")
    add("--peers", type=peer_list, default=list(PEERS), help=f"some of {','.join(PEERS)}; or none")
    add(
        "--data",
        type=Path,
        default=launch.DATA_FOLDER,
        metavar="DIR",
        help="the data sets' folder (default: CRBM_DATA, or ../shared/data from the repository)",
    )
    add("--simd", choices=["avx2"], help="hold crbm, and each peer that can be told, to these kernels")
    add("--product", choices=["blas"], help="force crbm's sgemm path, as CRBM_PRODUCT=blas does")
    options = parser.parse_args()

    available = len(os.sched_getaffinity(0))
    if not all(1 <= cores <= available for cores in options.cores):
        parser.error(f"--cores takes counts from 1 to {available}, the cores this process may use")
    if options.suite != "check" and not options.data.is_dir():
        parser.error(f"there is no folder {options.data}; name the data sets' folder with --data")
    return options


def main() -> int:
    options = parse_options()
    one_core_values: dict[str, float] = {}
    failed = False
    for cores in sorted(set(options.cores)):
        print(report.heading(options.suite, cores, launch.crbm_settings(options)), flush=True)
        table = report.Table(one_core_values)
        for message in launch.run_worker(options, cores):
            table.show(message)
        if cores == 1:
            one_core_values = table.crbm_values
        failed |= table.failed
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
