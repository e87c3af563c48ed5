"""One module for each contender, `with_<name>`.

A module has a function for each `jobs.Task` that it can do. The function prepares the job, untimed, and
yields a callable for each way of doing it. A module that goes beyond binary units says which in `takes`.
"""

from importlib import import_module
from types import ModuleType

GENERAL_PEERS = ("sklearn", "numpy", "jax", "torch", "onnxruntime")
PEERS = (*GENERAL_PEERS, "rbms")

BEYOND_AVX2 = {
    "jax": "JAX's own loops are held to AVX2, but the library behind its matrix products cannot be.",
    "onnxruntime": "ONNX Runtime cannot be held to AVX2, and uses its widest kernels.",
}


def load(names: list[str], simd: str | None) -> tuple[dict[str, ModuleType], list[str]]:
    """The contenders that can be imported, and notes for the reader of their table."""
    contenders, notes = {}, []
    for name in names:
        try:
            contenders[name] = import_module(f"{__name__}.with_{name}")
        except ImportError as error:
            notes.append(f"Skipped {name}, which is not installed or cannot be imported: {error}.")
    versions = [f"{name} {getattr(import_module(name), '__version__', '')}".strip() for name in contenders]
    if versions:
        notes.append(", ".join(versions) + ".")
    if simd == "avx2":
        notes += [note for name, note in BEYOND_AVX2.items() if name in contenders]
    return contenders, notes
