"""Aligned sequences as codes."""

from __future__ import annotations

import numpy as np

from ._types import Array

DNA, RNA, PROTEIN = "ACGT-", "ACGU-", "ACDEFGHIKLMNPQRSTVWY-"
ALPHABETS = DNA, RNA, PROTEIN
LEAST_BASE_SHARE = 0.9  # of the letters, for sequences to be nucleic acids; proteins have about a quarter
PROTEIN_ONLY = "EFILPQ"  # letters that stand for no base, even an uncertain one


def _guess_alphabet(counts: Array) -> str:
    def count(letters: str) -> int:
        return int(counts[list(letters.encode())].sum())

    if count("ACGTUN") < LEAST_BASE_SHARE * (counts.sum() - count("-")) or count(PROTEIN_ONLY):
        return PROTEIN
    return RNA if count("U") > count("T") else DNA


def read_sequences(sequences: list[str], alphabet: str | None = None) -> tuple[Array, str]:
    """Codes into the alphabet, and the alphabet. Case is ignored, "." is a gap, and any other letter is missing."""
    if not all(isinstance(sequence, str) for sequence in sequences):
        raise ValueError("An alignment is a list of strings, but this one holds other things too.")
    length = len(sequences[0])
    for number, sequence in enumerate(sequences):
        if len(sequence) != length or not length:
            raise ValueError(
                f"Sequences must be aligned to one length above 0, but sequence 0 has {length} letters "
                f"and sequence {number} has {len(sequence)}."
            )
    text = "".join(sequences).encode("ascii", "replace").upper().replace(b".", b"-")
    letters = np.frombuffer(text, np.uint8).reshape(len(sequences), length)
    counts = np.bincount(letters.ravel(), minlength=128)
    alphabet = alphabet or _guess_alphabet(counts)
    for letter in map(chr, np.flatnonzero(counts).tolist()):
        is_foreign = letter in PROTEIN_ONLY and alphabet in (DNA, RNA)
        if is_foreign or not (letter.isalpha() or letter in "-*"):
            row, site = np.argwhere(letters == ord(letter))[0]
            cause = "an amino acid, but the model is of nucleotides" if is_foreign else "not a residue or a gap"
            raise ValueError(f"Sequence {row} has {sequences[row][site]!r} at site {site}, which is {cause}.")
    codes = np.full(128, np.nan, np.float32)
    codes[list(alphabet.encode())] = range(len(alphabet))
    if alphabet in (DNA, RNA):
        codes[list(b"TU")] = 3
    if not np.isnan(codes[counts > 0]).any():
        codes = np.nan_to_num(codes).astype(np.uint8)
    return codes[letters], alphabet
