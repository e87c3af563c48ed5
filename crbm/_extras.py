"""Importing a package that only an extra installs."""

from importlib import import_module
from typing import Any

EXTRAS = {
    "Bio": ("biopython", "files"),
    "polars": ("polars", "files"),
    "matplotlib": ("matplotlib", "plot"),
    "onnx": ("onnx", "onnx"),
}


def advice(module: str) -> str:
    """One line that says what to install for a module that is missing."""
    top = module.partition(".")[0]
    if top not in EXTRAS:
        return f"This needs {top}, which is not installed."
    package, extra = EXTRAS[top]
    return f"This needs {package}. Run `pip install {package}`, or `pip install '.[{extra}]'` in crbm's source folder."


def require(module: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(advice(module), name=module) from error
