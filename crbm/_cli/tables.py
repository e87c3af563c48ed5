"""CSV and TSV files. Cells are typed a column at a time, by their text, so that nothing is changed unseen."""

from __future__ import annotations

import unicodedata
from argparse import Namespace
from collections import Counter
from typing import Any

import numpy as np

from .._frames import Cells, PlainFrame, read_objects
from .._rbm import RBM
from .._types import Array, Column, Label
from .._warn import warn
from . import cells, outputs
from .columns import declared_types, find_all
from .layout import HEAD, Layout
from .options import GAP_MARKS
from .texts import (
    BadCells,
    Columns,
    are_mostly_numbers,
    are_plain_integers,
    mark_beside_commas,
    read_numbers,
    with_truths,
)

TOTALS = ("total", "totals", "grand total", "sum")


def _has_header(head: list[list[str]], marks: set[str], known: list[Column]) -> bool:
    """Whether the first row is unlike the rest, or has the model's names."""
    first = head[0]
    if known and set(known) <= set(map(cells.unguarded, first)):
        return True
    numbers = [str(place) for place in range(len(first))]
    if len(first) > 2 and first in (numbers, ["", *numbers[:-1]]):  # as pandas writes an array
        return True
    is_number = cells.could_be_number
    columns = [(top, [text for text in below if text not in marks]) for top, *below in zip(*head, strict=True)]
    columns = [(top, below) for top, below in columns if top not in marks]
    if any(below and not is_number(top) and all(map(is_number, below)) for top, below in columns):
        return True
    return not any(is_number(top) for top, _ in columns) and 2 * sum(top in below for top, below in columns) < len(
        columns
    )


def _note_lookalikes(name: Column, labels: list[Label]) -> None:
    """Both are kept, since case may carry meaning, as in the genotypes Aa and aa."""
    seen: dict[str, Label] = {}
    for label in labels:
        if (other := seen.setdefault(unicodedata.normalize("NFKC", str(label)).casefold().rstrip("."), label)) != label:
            return warn(f"Column {name!r} has both {other!r} and {label!r}, which are taken as different labels.")


class TableFile:
    def __init__(self, content: bytes, options: Namespace, rbm: RBM | None) -> None:
        self._options = options
        self._layout = layout = Layout(content, options.sep, options.skip)
        self._marks = {"", *(options.missing or GAP_MARKS)}
        known = list(rbm.visible_) if rbm else []
        head = [layout.cells(row) for row in range(min(len(layout), HEAD))]
        self._first_row = int(_has_header(head, self._marks, known) if options.header is None else options.header)
        if self._first_row == len(layout):
            raise ValueError("It has a header but no rows. If that is a row, give --no-header.")
        self._head, self._columns = head[self._first_row :], Columns(layout, self._first_row, head, self._marks)
        self._decimals: dict[int, str] = {}

        names: list[Column] = [*map(cells.unguarded, head[0])] if self._first_row else [*range(layout.width)]
        dropped = find_all(options.drop, names)
        places = [place for place in range(layout.width) if place not in dropped]
        if not places:
            raise ValueError("--drop leaves none of its columns.")
        if rbm:
            self._places = self._match(places, names, known, by_name=rbm._state.schema.names is not None)
            labels = rbm.categories_
            columns = {name: self._read(place, name, labels.get(name, [])) for name, place in self._places.items()}
            self.visible: Any = "auto"
        else:
            self._places = self._name(self._without_margins(places, names), names)
            declared = declared_types(options.type, names)
            columns = {name: self._read(place, name, None, declared.get(place)) for name, place in self._places.items()}
            self.visible = {name: declared[at] for name, at in self._places.items() if at in declared} or "auto"
            for name, column in columns.items():
                _note_lookalikes(name, column.labels or [])
        self.rows = PlainFrame(columns)
        self._share_decimal_commas()
        self._note_doubtful_rows(head[0] if options.header is None and not rbm else [])

    def _note_doubtful_rows(self, first: list[str]) -> None:
        """They are all kept, since any of them may be meant."""
        layout, notes = self._layout, []
        if len({cells.could_be_number(text) for text in first if text not in self._marks}) == 2:
            taken, flag = ("the header", "--no-header") if self._first_row else ("a row", "--header")
            notes.append(f"Line {layout.line_number(0)} is taken as {taken}. If that is wrong, give {flag}.")
        empty = np.arange(len(self.rows))
        for name in self.rows.columns:
            empty = empty[np.isnan(self.rows[name].values[empty])]
        if len(empty):
            line = layout.line_number(self._first_row + empty[0])
            notes.append(f"Kept {len(empty)} rows that have only gaps, the first at line {line}.")
        if layout.cells(-1)[0].strip(" :").lower() in TOTALS:
            notes.append(f"Line {layout.line_number(-1)} is taken as a row. If it holds totals, delete it.")
        for note in notes:
            warn(note)

    # Which columns to take

    def _without_margins(self, places: list[int], names: list[Column]) -> list[int]:
        """Without the empty columns that spreadsheets leave, or the row names that pandas and R write."""
        unnamed = [place for place in places if names[place] in ("", place)]
        begin_empty = [place for place in unnamed if not any(row[place] for row in self._head)]
        margins = [place for place in begin_empty if not any(self._columns.texts(place).texts)]
        if 0 in places and 0 not in margins and names[0] == "":
            warn("The first column has no name, so it is left out as the rows' names.")
            margins.append(0)
        return [place for place in places if place not in margins]

    def _name(self, places: list[int], names: list[Column]) -> dict[Column, int]:
        for name, count in Counter(names[place] for place in places).items():
            if name == "" or count > 1:
                raise ValueError(
                    f"The header at line {self._layout.line_number(0)} has "
                    + (f"{count} columns named {name!r}. " if name else "a column without a name. ")
                    + "Mend it, or use --skip if it is a title and --no-header if it is a row."
                )
        return {names[place]: place for place in places}

    def _match(self, places: list[int], names: list[Column], known: list[Column], by_name: bool) -> dict[Column, int]:
        """The file's column for each of the model's: by name if both have names, and otherwise in order."""
        if self._first_row and isinstance(known[0], str):
            found = self._name([place for place in places if names[place] in known], names)
            if absent := [name for name in known if name not in found]:
                raise ValueError(
                    f"The header at line {self._layout.line_number(0)} lacks the model's columns {absent[:10]}. "
                    f"It has {names[:10]}{' and more' * (len(names) > 10)}."
                )
            return {name: found[name] for name in known}
        if len(places) > len(known):
            places = self._without_margins(places, names)
        if len(places) == len(known):
            return dict(zip(known, places, strict=True))
        if by_name and set(known) <= set(places) and known != list(range(len(known))):  # fitted with --drop
            return {place: int(place) for place in known}
        raise ValueError(f"It has {len(places)} columns, but the model has {len(known)}. --drop leaves columns out.")

    # What they hold

    def _read(self, place: int, name: Column, labels: list[Label] | None, kind: str | None = None) -> Cells:
        """`labels` are the model's for this column, or None without a model."""
        takes_numbers = not labels and kind != "categorical" and self._options.decimal != ","
        if takes_numbers and (numbers := self._columns.plain_numbers(place)) is not None:
            numbers = cells.whole_as_integers(numbers)
            return Cells(numbers, None, numbers.dtype.name)
        texts, indices = self._columns.texts(place)
        present = ~texts.is_in(list(self._marks - set(labels or ()))).to_numpy()
        try:
            values = self._values(place, present, labels, kind)
        except BadCells as bad:
            raise self._refusal(place, name, bad) from None
        values, found, _ = read_objects(values, name) if isinstance(values, list) else (values, None, None)
        filled = np.full(len(texts), np.nan, values.dtype)
        filled[present] = values
        filled = filled if found else cells.whole_as_integers(filled)
        return Cells(filled.take(indices), found, "category" if found else filled.dtype.name)

    def _refusal(self, place: int, name: Column, bad: BadCells) -> ValueError:
        texts, indices = self._columns.texts(place)
        row = int(texts.is_in(bad.texts.to_list()).to_numpy()[indices].argmax())
        line = self._layout.line_number(self._first_row + row)
        return ValueError(f"Column {name!r} holds {texts[int(indices[row])]!r} at line {line}, {bad}")

    def _share_decimal_commas(self) -> None:
        """If one column has them, so do those that show no mark; and points elsewhere may stand for thousands."""
        numeric = {name: place for name, place in self._places.items() if not self.rows[name].labels}
        if "," in map(self._decimals.get, numeric.values()):
            for name, place in numeric.items():
                try:
                    self._decimals[place] = mark_beside_commas(self._columns.texts(place).texts)
                except BadCells as bad:
                    raise self._refusal(place, name, bad) from None

    def _values(self, place: int, present: Array, labels: list[Label] | None, kind: str | None) -> Array | list[Label]:
        """An array of numbers, or a list of labels, for the column's texts that are `present`."""
        texts, indices = self._columns.texts(place)
        texts = texts if present.all() else texts.filter(present)
        if labels and any(isinstance(label, str) for label in labels):
            spelled = {str(label).strip(): label for label in labels}
            return [spelled.get(text, text) for text in map(cells.unguarded, texts)]
        if kind != "categorical" or are_plain_integers(texts):  # codes such as 007 keep their spelling
            values, self._decimals[place] = read_numbers(texts, self._options.decimal)
            if not np.isnan(values).any():
                return values
            if labels is not None or kind or are_mostly_numbers(texts, values, np.bincount(indices)[present]):
                return with_truths(texts, values)
        return list(map(cells.unguarded, texts))

    # Writing it back

    def write_filled(self, path: str | None, fillings: dict[Column, tuple[Array, Array]]) -> None:
        """`fillings` has the rows of each column's gaps, and their values."""
        rows, places, texts = [], [], []
        for name, (gaps, values) in fillings.items():
            rows += (self._first_row + gaps).tolist()
            places += [self._places[name]] * len(gaps)
            texts += self._spelled(name, values.tolist())
        outputs.write_text(path, self._layout.with_cells(np.array(rows, int), np.array(places, int), texts))

    def _spelled(self, name: Column, values: list[Label]) -> list[str]:
        """A number that the column already has keeps its spelling there, such as TRUE or 1.0."""
        place, column = self._places[name], self.rows[name]
        texts, decimal = [row[place] for row in self._head], self._decimals.get(place, ".")
        known = {} if column.labels else dict(zip(column.values[: len(texts)].tolist(), texts, strict=True))
        spellings = {
            value: cells.quoted(known.get(value) or cells.spell(value, decimal), self._layout.separator)
            for value in set(values)
        }
        return [spellings[value] for value in values]
