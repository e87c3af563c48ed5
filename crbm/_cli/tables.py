"""CSV and TSV files. Cells are read as text and typed a column at a time, so that nothing is changed unseen."""

from __future__ import annotations

import io
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._extras import require
from .._rbm import RBM
from .._types import Array, Column, Label
from .._warn import warn
from . import cells, outputs
from .columns import declared_types, find_all
from .layout import HEAD, Layout
from .options import GAP_MARKS

SUFFIXES = (".csv", ".tsv")
TOTALS = ("total", "totals", "grand total", "sum")


def _has_header(head: list[list[str]], marks: set[str], known: list[Column]) -> bool:
    """Whether the first row is unlike the rest, or has the model's names."""
    first = head[0]
    if known and set(known) <= set(first):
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


class TableFile:
    def __init__(self, text: str, options: Namespace, rbm: RBM | None) -> None:
        self._pandas, self._options = require("pandas"), options
        self._layout = layout = Layout(text, options.sep, options.skip)
        self._marks = {"", *(options.missing or GAP_MARKS)}
        known = list(rbm.visible_) if rbm else []
        head = [list(map(cells.unguarded, layout.cells(row))) for row in range(min(len(layout), HEAD))]
        self._first_row = int(_has_header(head, self._marks, known) if options.header is None else options.header)
        if self._first_row == len(layout):
            raise ValueError("It has a header but no rows. If that is a row, give --no-header.")
        self._texts = self._read_texts()
        self._decimals: dict[int, str] = {}

        names: list[Column] = [*head[0]] if self._first_row else [*range(layout.width)]
        dropped = find_all(options.drop, names)
        places = [place for place in range(layout.width) if place not in dropped]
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
        self.rows = self._pandas.DataFrame(columns, copy=False)
        self._note_doubtful_rows(head[0] if options.header is None and not rbm else [])

    def _note_doubtful_rows(self, first: list[str]) -> None:
        """They are all kept, since any of them may be meant."""
        layout, notes = self._layout, []
        if len({cells.could_be_number(text) for text in first if text not in self._marks}) == 2:
            taken, flag = ("the header", "--no-header") if self._first_row else ("a row", "--header")
            notes.append(f"Line {layout.line_number(0)} is taken as {taken}. If that is wrong, give {flag}.")
        if (empty := self.rows.isna().all(axis=1)).any():
            line = layout.line_number(self._first_row + empty.argmax())
            notes.append(f"Kept {empty.sum()} rows that have only gaps, the first at line {line}.")
        if layout.cells(-1)[0].strip(" :").lower() in TOTALS:
            notes.append(f"Line {layout.line_number(-1)} is taken as a row. If it holds totals, delete it.")
        for note in notes:
            warn(note)

    def _read_texts(self) -> list[tuple[Array, Array]]:
        """For each column, its distinct texts, which need typing only once, and each row's index into them."""
        frame = self._pandas.read_csv(
            io.BytesIO(self._layout.text_from(self._first_row).encode()),
            sep=self._layout.separator,
            names=range(self._layout.width),
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
        )
        return [self._pandas.factorize(column.to_numpy())[::-1] for _, column in frame.items()]

    # Which columns to take

    def _without_margins(self, places: list[int], names: list[Column]) -> list[int]:
        """Without the empty columns that spreadsheets leave, or the row names that pandas and R write."""
        unnamed = [place for place in places if names[place] in ("", place)]
        margins = [place for place in unnamed if not any(map(str.strip, self._texts[place][0]))]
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
                    f"The header at line {self._layout.line_number(0)} lacks the model's columns {absent[:10]}."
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

    def _read(self, place: int, name: Column, labels: list[Label] | None, kind: str | None = None) -> Any:
        """`labels` are the model's for this column, or None without a model."""
        texts, indices = self._texts[place]
        present = ~cells.find_gaps(texts, self._marks - set(labels or ()))
        try:
            values = self._values(place, present, labels, kind)
        except cells.BadCell as bad:
            line = self._layout.line_number(self._first_row + int((texts == bad.text)[indices].argmax()))
            raise ValueError(f"Column {name!r} holds {bad.text.strip()!r} at line {line}, {bad}") from None
        filled = np.full(len(texts), np.nan, values.dtype)
        filled[present] = values
        if values.dtype == object:
            return self._pandas.Categorical(filled)[indices]
        whole = present.all() and (abs(values) < 2**53).all() and (values == values.round()).all()
        return (filled.astype(np.int64) if whole else filled)[indices]

    def _values(self, place: int, present: Array, labels: list[Label] | None, kind: str | None) -> Array:
        """Numbers, or labels as objects, for the column's texts that are `present`."""
        every_text, indices = self._texts[place]
        texts = every_text[present]
        if labels and any(isinstance(label, str) for label in labels):
            spelled = {str(label).strip(): label for label in labels}
            return np.array([spelled.get(text, text) for text in map(cells.unguarded, texts)], object)
        if kind != "categorical" or all(map(cells.is_plain_integer, texts)):  # codes such as 007 keep their spelling
            values, self._decimals[place] = cells.read_numbers(texts, self._options.decimal)
            if labels is not None or kind or cells.are_mostly_numbers(texts, values, np.bincount(indices)[present]):
                return cells.all_numbers(texts, values)
        return np.array(list(map(cells.unguarded, texts)), object)

    # Writing it back

    def write_filled(self, path: str | None, filled: Any) -> None:
        outputs.write_lines(path, self._layout.lines_with(self._fillings(filled)), self._layout.line_end)

    def _fillings(self, filled: Any) -> Iterator[tuple[int, int, str]]:
        """The row, the place and the new text of each gap."""
        for name, place in self._places.items():
            (texts, indices), column = self._texts[place], self.rows[name]
            # A number that the column already has keeps its spelling there, such as TRUE or 1.0.
            examples = column.iloc[:HEAD].dropna().items()
            spellings = {value: texts[indices[row]] for row, value in examples if not isinstance(value, str)}
            gaps, decimal = np.flatnonzero(column.isna()), self._decimals.get(place, ".")
            for row, value in zip(gaps.tolist(), filled[name].iloc[gaps].tolist(), strict=True):
                yield self._first_row + row, place, spellings.get(value) or cells.spell(value, decimal)
