"""The command line's readers and writers, on files as people save them."""

import gzip
import io
import os

import numpy as np
import pandas as pd
import polars as pl
import pytest

import crbm
from crbm._cli import delimited, inputs, options, outputs, texts

CLEAN = "size,colour,count\n1.5,red,1\n,dark blue,20\n-2.25,,3\n0.5,red,\n"
EXPECTED = {"size": [1.5, None, -2.25, 0.5], "colour": ["red", "dark blue", None, "red"], "count": [1, 20, 3, None]}


@pytest.fixture
def read(tmp_path):
    def read(content, *flags, name="data.csv", rbm=None):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return inputs.read(options.parse(["fit", str(tmp_path / name), "-o", "unused", *flags]), rbm)

    return read


def contents(data):
    def cell(value, labels):
        return None if np.isnan(value) else labels[int(value)] if labels else value

    return {
        name: [cell(value, data.rows[name].labels) for value in data.rows[name].values] for name in data.rows.columns
    }


def saved(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


SAME = {
    "clean": [CLEAN],
    "no last line end": [CLEAN.strip()],
    "windows": ["\ufeff" + CLEAN.replace("\n", "\r\n")],
    "old mac": [CLEAN.replace("\n", "\r")],
    "mixed line ends": [CLEAN.replace("\n", "\r", 1).replace("\n", "\r\r\n", 1)],
    "tabs": [CLEAN.replace(",", "\t")],
    "bars": [CLEAN.replace(",", "|")],
    "padded": [CLEAN.replace(",", " , ")],
    "blank lines": ["\n" + CLEAN.replace("\n", "\n \n")],
    "empty columns": [CLEAN.replace("\n", ",,\n")],
    "quoted": ["".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())],
    "decimal commas": [CLEAN.replace(",", ";").replace(".", ",")],
    "spaces": ['size  colour count\n 1.5 red 1\nNA "dark blue" 20\n-2.25 NA 3\n0.5 red  NA\n'],
    "spaces after a mark": ['\ufeff  size colour count\n1.5 red 1\nNA "dark blue" 20\n-2.25 NA 3\n0.5 red NA'],
    "padded quotes": [CLEAN.replace("dark blue", ' "dark blue" ')],
    "other signs and digits": [CLEAN.replace("-", "\N{MINUS SIGN}").replace("3", "\N{FULLWIDTH DIGIT THREE}")],
    "gap marks": [CLEAN.replace(",,", ",N/A,").replace("\n,", "\nnan,")],
    "own gap mark": [CLEAN.replace(",,", ",?,").replace("\n,", "\n-999,"), "--missing", "?", "--missing=-999"],
    "own separator": [CLEAN.replace(",", ":"), "--sep", ":"],
    "skipped lines": ['a,b,"c\nd\n' + CLEAN, "--skip", "2"],
    "utf-16": [CLEAN.encode("utf-16"), "--encoding", "utf-16"],
}


@pytest.mark.parametrize("arguments", SAME.values(), ids=SAME)
def test_forms_of_one_table(read, arguments):
    assert contents(read(*arguments)) == EXPECTED


def test_gzipped_table(read):
    assert contents(read(gzip.compress(CLEAN.encode()), name="data.tsv.gz")) == EXPECTED
    with pytest.raises(ValueError, match="cannot be unzipped"):
        read(gzip.compress(CLEAN.encode())[:-9], name="data.csv.gz")


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("Survey\n\n# made, by me\n" + CLEAN, "above line 4"),
        ("Survey,,\n,,\n" + CLEAN, "above line 3"),
        (CLEAN + ",,\n,,\n", "from line 6"),
        (pd.DataFrame(EXPECTED).to_csv(), "rows' names"),
    ],
)
def test_what_is_passed_over_is_said(read, content, note):
    with pytest.warns(UserWarning, match=note):
        assert contents(read(content)) == EXPECTED


def test_a_row_of_gaps_keeps_its_place(read):
    with pytest.warns(UserWarning, match="only gaps, the first at line 3"):
        assert contents(read("a,b\n1,2\n,\n3,4\n")) == {"a": [1, None, 3], "b": [2, None, 4]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("a,b\n", "header but no rows"),
        (CLEAN + "\n1,red,2,3\n", "Line 7 has 4 cells"),
        (CLEAN + "1,red", "Line 6 has 2 cells"),
        (CLEAN + '1,"two\nlines",2\n1,red', "Line 8 has 2 cells"),
        (CLEAN.replace("dark", '"dark'), "quotes in the row at line 3"),
        (CLEAN.replace("20", "2O"), "'count' holds '2O' at line 3"),
        (CLEAN.replace("20", "2_0"), "'count' holds '2_0' at line 3"),
        (CLEAN.replace("0.5", "inf"), "'size' holds 'inf' at line 5"),
        ("a,b\n$1,x\n$2.50,y\n", r"'a' holds '\$1' at line 2"),
        ("a;b\n7;x\n1,200;y\n", "'1,200' at line 3, whose comma may mark decimals or thousands"),
        ("a;b\n950;1,5\n1.200;2,25\n", "'a' holds '1.200' at line 3, whose point may mark thousands"),
        ("a;b\n1,5;x\n2,5;x\n1.5;y\n", "'1.5' at line 4"),
        (CLEAN.replace("count", "size"), "2 columns named 'size'"),
        (CLEAN.replace("colour", ""), "without a name"),
        (CLEAN.replace("red", "caf\xe9").encode("cp1252"), "not utf-8"),
        (CLEAN.encode("utf-16-le"), "NUL"),
    ],
)
def test_doubtful_tables_are_refused_with_the_place(read, content, message):
    with pytest.raises(ValueError, match=rf"data\.csv: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("content", "note", "n_rows"),
    [
        ("x,5\ny,6\n", "Line 1 is taken as a row", 2),
        ("age,2020\n30,6\n", "Line 1 is taken as the header", 1),
        ("a,b\nmale,1\nMale.,2\n", "'a' has both 'Male.' and 'male'", 2),
        ("a,b\nx,5\nTotal,5\n", "Line 3 is taken as a row. If it holds totals", 2),
    ],
)
def test_doubtful_rows_are_pointed_out(read, content, note, n_rows):
    with pytest.warns(UserWarning, match=note):
        assert len(read(content).rows) == n_rows


@pytest.mark.parametrize("n_repeats", [1, 600], ids=["distinct", "repeated"])
def test_quotes_count_only_at_the_start_of_a_cell(read, n_repeats):
    written = {'5" disk': '5" disk', '"a,b"': "a,b", '"c""d"': 'c"d', '"e\r\nf"': "e\nf", '"g"': "g", '""': None}
    written |= {'h "i"': 'h "i"', '"\x01,"': "\x01,"}
    content = "label,n\r\n" + "".join(f"{cell},1\r\n" * n_repeats for cell in written)
    assert contents(read(content))["label"] == [label for label in written.values() for _ in range(n_repeats)]


def test_a_first_row_is_not_mistaken_for_a_compressed_file(read):
    assert contents(read("a,b\nx^2,1\n")) == {"a": ["x^2"], "b": [1]}  # zlib's streams begin with x^


def test_the_first_of_many_bad_cells_is_named(read):
    with pytest.raises(ValueError, match="'bad0' at line 30002"):
        read("a,b\n" + "1,x\n" * 30_000 + "".join(f"bad{number},x\n" for number in range(20_000)))


def test_a_late_cell_decides_the_type(read):
    assert contents(read("a,b\n" + "1,x\n" * 5000 + "1.5,x\n"))["a"][-1] == 1.5


@pytest.mark.parametrize(
    ("content", "flags", "expected"),
    [
        ("1,0\n0,1\n", [], {0: [1, 0], 1: [0, 1]}),
        ("x,u\nx,v\n", [], {0: ["x", "x"], 1: ["u", "v"]}),
        ("a,b\nx,u\n", [], {"a": ["x"], "b": ["u"]}),
        ("0,1,2\n1,1,0\n", [], {"0": [1], "1": [1], "2": [0]}),
        ("2019,2020\n1,0\n", ["--header"], {"2019": [1], "2020": [0]}),
        ("a,b\nx,u\n", ["--no-header"], {0: ["a", "x"], 1: ["b", "u"]}),
        ("a,b,c,d\n1,2,3,4\n", ["--drop", "a,2"], {"b": [2], "d": [4]}),
        ("a;b\n1,200;x\n", ["--decimal", ","], {"a": [1.2], "b": ["x"]}),
        ("a,b\nNA,None\n", ["--missing", ""], {"a": ["NA"], "b": ["None"]}),
        ("a,b\n007,1\n7,2\n", ["--type", "categorical"], {"a": ["007", "7"], "b": [1, 2]}),
    ],
)
def test_headers_and_options(read, content, flags, expected):
    assert contents(read(content, *flags)) == expected


def test_a_model_decides_columns_and_types(read):
    frame = pd.DataFrame({"code": ["1", "NA", "x"], "flag": [True, False, True]})
    rbm = crbm.RBM(2, n_iter=1).fit(frame)
    expected = {"code": ["1", "NA"], "flag": [1, 0]}
    assert contents(read("flag,id,code\nTRUE,$5,1\nFALSE,7,NA\n", rbm=rbm)) == expected
    assert contents(read("1,1\nNA,0\n", rbm=rbm)) == expected
    with pytest.raises(ValueError, match=r"lacks the model's columns \['flag'\]"):
        read("code,other\nx,1\n", rbm=rbm)


def test_arrays(read):
    images = np.arange(12).reshape(3, 2, 2)
    rows = images.reshape(3, 4)
    assert np.array_equal(read(saved(np.save, images), name="a.npy").rows, rows)
    assert np.array_equal(read(gzip.compress(saved(np.savez, rows)), name="a.npz.gz").rows, rows)
    data = read(saved(np.savez, y=[1], x=rows), "--key", "x", "--drop", "0", "--type", "2=spin", name="b.npz")
    assert np.array_equal(data.rows, rows[:, 1:]) and data.visible == {1: "spin"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(np.savez, x=[[1]], y=[[2]]), "--key: x, y"),
        (saved(np.save, np.array([[{}]])), "Python objects"),
        (saved(np.save, np.ones((9, 9)))[:-8], "damaged"),
        (saved(np.save, np.ones(9)), r"shape \(9,\)"),
        (b"", "damaged"),
    ],
    ids=range(5),
)
def test_bad_arrays(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, name="data.npz")


def test_labels_cannot_act_as_formulas_and_read_back(read, tmp_path):
    frame = pd.DataFrame({"=head": ["=1+1", "@x", "-a", "+1+1", 'say "a,b"', "-"], "n": [-1.5, 2, 3, 4, 5, 1e-300]})
    outputs.write_rows(str(tmp_path / "out.csv"), frame.to_numpy(), list(frame))
    written = pd.read_csv(tmp_path / "out.csv")
    assert written["'=head"].tolist() == ["'=1+1", "'@x", "'-a", "'+1+1", 'say "a,b"', "-"]
    assert contents(read((tmp_path / "out.csv").read_bytes())) == frame.to_dict("list")


@pytest.mark.parametrize(("name", "separator"), [("out.csv", ","), ("out.tsv.gz", "\t")])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_numbers_are_written_exactly(tmp_path, monkeypatch, name, separator, dtype):
    monkeypatch.setattr(delimited, "CELLS_AT_ONCE", 2**15)
    rows = (np.random.default_rng(0).normal(size=(30_000, 3)) * [1, 1e-20, 1e20]).astype(dtype)
    outputs.write_rows(str(tmp_path / name), rows, None)
    assert np.array_equal(np.loadtxt(tmp_path / name, dtype, delimiter=separator), rows)


@pytest.mark.parametrize("dtype", ["u1", "u8", ">i4", "f2", ">f8", "g", "U1", "O"])
def test_whole_numbers_of_any_dtype_are_written_whole(tmp_path, dtype):
    outputs.write_rows(str(tmp_path / "out.csv"), np.array([[1, 0], [2, 3]]).astype(dtype), None)
    assert (tmp_path / "out.csv").read_text() == "1,0\n2,3\n"


@pytest.mark.parametrize("dtype", ["f2", ">f4", "g"])
def test_fractions_of_any_dtype_are_written(tmp_path, dtype):
    outputs.write_rows(str(tmp_path / "out.csv"), np.array([[0.5], [-2.25]], dtype), None)
    assert (tmp_path / "out.csv").read_text() == "0.5\n-2.25\n"


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(UnicodeEncodeError):
        outputs.write_rows(str(tmp_path / "out.csv"), np.array([["\ud800"]], object), ["a"])
    assert os.listdir(tmp_path) == ["out.csv"] and (tmp_path / "out.csv").read_text() == "old"


ODD_CELLS = [
    "",
    "NA",
    " NA ",
    "nan",
    "inf",
    "1e999",
    "x",
    "1.5x",
    "1_2",
    "0x10",
    "1,5",
    "1 2",
    "1.5e",
    "-",
    ".",
    "true",
]
ODD_CELLS += ["7", "+7", "007", ".5", "5.", "1e3", "1d3", " 2.5 ", '"2.5"', "\N{MINUS SIGN}2", "-999", " -999", "1\t"]


@pytest.mark.parametrize("flags", [[], ["--missing=-999"], ["--type", "categorical"], ["--decimal", ","]], ids=str)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.filterwarnings("ignore:Column .z. has both")
def test_a_long_column_of_numbers_reads_as_its_texts_do(read, monkeypatch, flags, end):
    def outcome(cell, place):
        rows = [[f"{row / 7}", "a", f"{row}"] for row in range(250)]
        rows[220][place] = cell
        try:
            data = read(end.join(map(";".join, [["x", "y", "z"], *rows, []])), *flags)
        except ValueError as error:
            return str(error)
        return contents(data), [data.rows[name].values.dtype for name in "xz"]

    quick = [outcome(cell, place) for cell in ODD_CELLS for place in (0, 2)]
    monkeypatch.setattr(texts, "_first_type", lambda _: pl.String())
    assert quick == [outcome(cell, place) for cell in ODD_CELLS for place in (0, 2)]
