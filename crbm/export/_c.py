"""A model as C source: its parameters, a few functions over them, and a copy of the core under the model's name."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from string import Template

from .._config import core_folder
from .._rbm import RBM
from .._schema import Schema
from .._types import Array
from ._files import write_together
from ._spec import Column, Kind, Spec, describe, state_of

BANNER = "/* Written by crbm.export.to_c. */\n"


def to_c(rbm: RBM, folder: str | os.PathLike[str], name: str = "model") -> None:
    """Write C files that build with `cc -O2 *.c -lm` and a `main` of your own.

    `NAME.h` declares `int NAME_features(float *out, const float *row)` and the rest. Every file and symbol starts
    with the name, so models of different names can share a folder and a program. An earlier export of this name
    is replaced, and is left as it was if anything fails.
    """
    fitted, folder = state_of(rbm), Path(folder)
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,99}", name):
        raise ValueError(f"name must be a letter followed by up to 99 letters, digits and underscores, not {name!r}.")
    if "crbm" in name.lower().split("_"):
        raise ValueError(f"name cannot be {name!r}: the word 'crbm' is kept for the core's own symbols.")
    files = _model_files(describe(fitted), fitted.schema, name) | dict(_core_files(name))
    for path in (folder / entry for entry in files if "/" not in entry):
        if path.exists() and not _is_exported(path):
            raise FileExistsError(f"{path} was not written by to_c, so it is not replaced. Choose another name.")
    folder.mkdir(parents=True, exist_ok=True)
    write_together(folder, {path: (BANNER + text).encode() for path, text in files.items()})


def _is_exported(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(errors="replace") as file:
        return file.read(len(BANNER)) == BANNER


def _core_files(name: str) -> Iterator[tuple[str, str]]:
    """The core goes in a subfolder, with a stub at the top for each source so that `*.c` finds it."""
    core = Path(core_folder())
    for source in sorted(core.rglob("*.[ch]")):
        path = source.relative_to(core).as_posix()
        if source.name != "crbm_capsule.h":
            text = re.sub(r"\bcrbm_", f"{name}_crbm_", source.read_text("utf-8"))
            yield f"{name}_crbm/{path}", re.sub(r"\bCRBM_", f"{name.upper()}_CRBM_", text)
        if source.suffix == ".c":
            yield f"{name}_crbm_{source.name}", f'#include "{name}_crbm/{path}"\n'


def _model_files(spec: Spec, schema: Schema, name: str) -> dict[str, str]:
    fields = {
        "name": name,
        "NAME": name.upper(),
        "n_columns": len(spec.columns),
        "n_hidden": len(spec.intercept_hidden),
        "parameters": "\n".join(_parameters(spec, name)),
        "names": _lines(_string(schema.name(column)) for column in range(len(schema))),
        "labels": _lines(_label_list(schema, column) for column in range(len(schema))),
    }
    templates = {suffix: Path(__file__).with_name(f"model.{suffix}.in").read_text("utf-8") for suffix in "hc"}
    return {f"{name}.{suffix}": Template(text).substitute(fields) for suffix, text in templates.items()}


def _parameters(spec: Spec, name: str) -> Iterator[str]:
    """The definitions that end in `spec`."""
    fields = [f".n_columns = {len(spec.columns)}", f".n_hidden = {len(spec.intercept_hidden)}"]
    for field in ("components", "intercept_visible", "intercept_hidden", "hidden_params", "gap_starts"):
        if getattr(spec, field).size:
            yield f"static const float {field}[] = {{\n{_lines(_floats(getattr(spec, field)), 8)}}};"
            fields.append(f".{field} = {field}")
    columns = _lines(_column(column, name) for column in spec.columns)
    yield f"static const {name}_crbm_column columns[] = {{\n{columns}}};"
    fields += [".columns = columns", f".hidden = {_kind(spec.hidden, name)}"]
    yield f"static const {name}_crbm_spec spec = {{\n{_lines(fields)}}};"


def _column(column: Column, name: str) -> str:
    fields = [f".kind = {_kind(column.kind, name)}"]
    if column.n_labels:
        fields.append(f".n_labels = {column.n_labels}")
    if column.labels is not None:
        fields.append(f".labels = (const float[]){{{', '.join(_floats(column.labels))}}}")
    if column.kind == Kind.GAUSSIAN:
        fields += [f".{field} = {getattr(column, field)!r}" for field in ("offset", "scale", "variance")]
    if column.takes_strays:
        fields.append(".takes_strays = true")
    return f"{{{', '.join(fields)}}}"


def _kind(kind: Kind, name: str) -> str:
    return f"{name.upper()}_CRBM_KIND_{kind.name}"


def _label_list(schema: Schema, column: int) -> str:
    if column not in schema.labels:
        return "NULL"
    return f"(const char *const[]){{{', '.join(map(_string, schema.labels[column]))}, NULL}}"


def _floats(values: Array) -> list[str]:
    """Nine digits give back every float32, whatever NumPy's print options."""
    return [f"{value:.8e}f" for value in values.ravel().tolist()]


def _string(text: object) -> str:
    """A literal in UTF-8, in which nothing can end the string or begin a comment, an escape or a trigraph."""
    escaped = re.sub(rb"[^\w .,:+-]", lambda byte: b"\\%03o" % byte[0][0], str(text).encode(errors="surrogatepass"))
    return f'"{escaped.decode()}"'


def _lines(items: Iterable[str], per_line: int = 1) -> str:
    listed = list(items)
    return "".join(f"    {', '.join(listed[i : i + per_line])},\n" for i in range(0, len(listed), per_line))
