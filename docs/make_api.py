"""Write docs/api.md from the docstrings: `python docs/make_api.py`."""

import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("api.md")
MODULES = ("crbm", "crbm.sequences", "crbm.plot", "crbm.export")


def signature(function: Any) -> str:
    """Without `self`, and without annotations, which name private types."""
    whole = inspect.signature(function)
    kept = [each.replace(annotation=each.empty) for each in whole.parameters.values() if each.name != "self"]
    return str(inspect.Signature(kept))


def prose(item: Any) -> str:
    """The docstring, with a NumPy-style list of parameters as a table."""
    text, _, parameters = (inspect.getdoc(item) or "").partition("Parameters\n----------\n")
    rows = [
        f"| `{name}` | {kind} | {' '.join(meaning.split())} |"
        for name, kind, meaning in re.findall(r"^(\S.*) : (.*)((?:\n    .*)*)", parameters, re.MULTILINE)
    ]
    return text + "\n".join(["| Parameter | Type | Meaning |", "|---|---|---|", *rows] if rows else [])


def members(cls: type) -> Iterator[str]:
    attributes = []
    for name, member in vars(cls).items():
        if name.startswith("_"):
            continue
        if isinstance(member, property):
            attributes.append(f"| `{name}` | {' '.join(prose(member).split())} |")
        elif inspect.isroutine(member):
            yield f"#### `{cls.__name__}.{name}{signature(getattr(cls, name))}`"
            yield prose(member)
    if attributes:
        yield f"#### Attributes of a fitted `{cls.__name__}`"
        yield "\n".join(["| Attribute | Holds |", "|---|---|", *attributes])


def paragraphs() -> Iterator[str]:
    yield "# API reference"
    yield "Written from the docstrings by `python docs/make_api.py`."
    for module in map(importlib.import_module, MODULES):
        yield f"## `{module.__name__}`"
        yield prose(module)
        for name in module.__all__:
            if callable(item := getattr(module, name)):
                yield f"### `{module.__name__}.{name}{signature(item)}`"
                yield prose(item)
                yield from members(item) if inspect.isclass(item) else ()


def page() -> str:
    return "\n\n".join(filter(None, paragraphs())) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
