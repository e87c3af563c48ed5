"""Prints a worker's messages as a Markdown table, a row at a time."""

import platform
import re
from pathlib import Path
from typing import Any

TIME_UNITS = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))


def heading(suite: str, cores: int, settings: dict[str, str]) -> str:
    named = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    processor = named[1] if named else platform.machine()
    title = f"{suite}: {cores} core{'s' * (cores > 1)} of {processor}"
    return "\n### " + ", ".join([title, *(f"{name}={value}" for name, value in settings.items())]) + "\n"


def format_value(value: float, unit: str) -> str:
    value = float(f"{value:.3g}")
    if unit != "s":
        return f"{value:g}{unit}"
    name, size = next((entry for entry in TIME_UNITS if value >= entry[1]), TIME_UNITS[-1])
    return f"{value / size:.3g} {name}"


def print_row(cells: list[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


class Table:
    """One core count's results. Given crbm's times on one core, it adds the speed-up over them."""

    def __init__(self, one_core_values: dict[str, float]) -> None:
        self.one_core_values = one_core_values
        self.crbm_values: dict[str, float] = {}
        self.contenders: list[str] = []
        self.failed = False

    def show(self, message: dict[str, Any]) -> None:
        if "contenders" in message:
            self._show_header(**message)
        else:
            self._show_result(**message)

    def _show_header(self, contenders: list[str], notes: list[str]) -> None:
        self.contenders = contenders
        for note in notes:
            print(note, end="\n\n")
        numeric = [*contenders, "Ratio"] + ["crbm's speed-up over 1 core"] * bool(self.one_core_values)
        print_row(["Job", "Measured", *numeric])
        print_row(["---", "---"] + ["---:"] * len(numeric))

    def _show_result(self, name: str, measured: str, values: dict[str, float], unit: str, failed: list[str]) -> None:
        self.failed |= bool(failed)
        texts = {contender: format_value(value, unit) for contender, value in values.items()}
        texts |= dict.fromkeys(failed, "**failed**")
        peers = {contender: value for contender, value in values.items() if contender != "crbm"}
        ratio = speed_up = "-"
        if unit == "s" and "crbm" in values:
            self.crbm_values[name] = own = values["crbm"]
            if peers:
                fastest = min(peers, key=peers.__getitem__)
                ratio = f"**{peers[fastest] / own:.2f}x** {fastest}"
            if name in self.one_core_values:
                speed_up = f"{self.one_core_values[name] / own:.2f}x"
        cells = [name, measured, *(texts.get(contender, "-") for contender in self.contenders), ratio]
        print_row(cells + [speed_up] * bool(self.one_core_values))
