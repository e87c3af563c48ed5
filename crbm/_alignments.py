"""Aligned FASTA, A2M, A3M and Stockholm text."""

from __future__ import annotations

import io
import itertools
import re
import string
from collections import Counter
from typing import NamedTuple

from ._extras import require

WITH_INSERTIONS = (".a2m", ".a3m")
SUFFIXES = (*WITH_INSERTIONS, ".fasta", ".fa", ".fas", ".faa", ".fna", ".afa", ".mfa", ".sto", ".stk", ".stockholm")
STOCKHOLM = "# STOCKHOLM"
ANNOTATIONS = ("ss_pred", "ss_conf", "ss_dssp", "sa_dssp")  # which HH-suite writes as if they were sequences

_DROP_INSERTIONS = str.maketrans("", "", string.ascii_lowercase + ".")
_UNUSED_MARKUP = re.compile(r"^#=(?!GC\s+RF\s).*", re.MULTILINE)
_NOT_A_RESIDUE = re.compile(r"[^A-Z*-]")


class Alignment(NamedTuple):
    """The `names` and `sequences` of a family. Sequences are upper case, with "-" for a gap."""

    names: list[str]
    sequences: list[str]


def looks_aligned(content: bytes) -> bool:
    return re.match(f"(\N{BYTE ORDER MARK})?\\s*(>|{STOCKHOLM})".encode(), content) is not None


def _fasta(text: str) -> list[tuple[str, str]]:
    lines = [line for line in text.splitlines() if not line.startswith(("#", ";"))]
    if lines and not lines[0].startswith(">"):
        raise ValueError(f"It begins with {lines[0][:40]!r}, where FASTA has '>' and Stockholm has {STOCKHOLM!r}.")
    records = require("Bio.SeqIO.FastaIO").SimpleFastaParser(iter(lines))
    return [(title.lstrip("> "), "".join(letters.split())) for title, letters in records]


def _stockholm(text: str, match_only: bool) -> list[tuple[str, str]]:
    bare = _UNUSED_MARKUP.sub("", text)  # so that a fault in a note that is not needed cannot stop the reading
    alignment = require("Bio.AlignIO").read(io.StringIO(bare), "stockholm")
    if not text.endswith("//"):
        raise ValueError("It lacks the '//' that ends a Stockholm file, so it may have been cut short.")
    records = [(record.id, str(record.seq)) for record in alignment]
    if not match_only:
        return records
    if "reference_annotation" not in alignment.column_annotations:
        raise ValueError("It has no '#=GC RF' line to tell its match columns.")
    matches = [mark not in ".-_~" for mark in alignment.column_annotations["reference_annotation"]]
    return [(name, "".join(itertools.compress(letters, matches))) for name, letters in records]


def _check(alignment: Alignment) -> None:
    if not any(alignment.sequences):
        raise ValueError("It holds no sequences.")
    [(length, _)] = Counter(map(len, alignment.sequences)).most_common(1)
    for name, sequence in zip(*alignment, strict=True):
        if odd := _NOT_A_RESIDUE.search(sequence):
            raise ValueError(f"Sequence {name!r} has {odd[0]!r} at site {odd.start()}, which is no residue or gap.")
        if len(sequence) != length:
            raise ValueError(
                f"Sequence {name!r} has {len(sequence)} sites, where others have {length}. Align the sequences "
                "first; or, if lower case marks insertions, give the file the ending .a3m."
            )


def parse_alignment(text: str, suffix: str, match_only: bool) -> Alignment:
    text = "\n".join(filter(None, map(str.strip, text.splitlines())))
    if text.startswith(STOCKHOLM):
        records = _stockholm(text, match_only)
    elif match_only or suffix in WITH_INSERTIONS:
        records = [
            (name, letters.translate(_DROP_INSERTIONS))
            for name, letters in _fasta(text)
            if not name.startswith(ANNOTATIONS)
        ]
    else:
        records = _fasta(text)
    if all(letters.endswith("*") for _, letters in records):  # the stop codon of translated genes is not a site
        records = [(name, letters[:-1]) for name, letters in records]
    alignment = Alignment([name for name, _ in records], [letters.upper().replace(".", "-") for _, letters in records])
    _check(alignment)
    return alignment
