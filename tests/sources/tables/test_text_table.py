import numpy as np
import pytest

from streamscene import StreamsceneError
from streamscene.sources.tables import text_table
from streamscene.sources.tables.text_table import Column, TextTable

CLEAN = "frame,id,x,y\n1000,7,1234.5,20.25\n1001,7,1236,21\n"
VALUES = [[1000, 1001], [7, 7], [1234.5, 1236], [20.25, 21]]


def read(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "t.csv").write_bytes(text.encode(encoding))
    found = (opened := TextTable(path)).find({name: [name] for name in ("frame", "id", "x", "y")})
    return opened.read([Column(name, at, name in ("frame", "id")) for name, at in found.items()])


SAVED = {
    "clean": CLEAN,
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "a header as a comment": "# " + CLEAN.replace(",", " "),
    "padded": CLEAN.replace(",", " , "),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal comma": 'frame,id,x,y\n1000,7,"1234,5","20,25"\n1001,7,1236,21\n',
    "thousands": 'frame,id,x,y\n"1,000",7,"1,234.5",20.25\n"1,001",7,"1,236",21\n',
    "German thousands": "frame;id;x;y\n1.000;7;1.234,5;20,25\n1.001;7;1.236;21\n",
    "a title": "sep=,\nTracks of 2 May, by frame,,,\n\n" + CLEAN,
    "units": CLEAN.replace("frame,id,x,y", "Frame,ID,X (px),Y [px]\n-,-,px,px"),
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "joined": CLEAN.replace("1001", "frame,id,x,y\n# part 2\n1001"),
    "other columns": ',y,note,x,id,frame\n0,20.25,"a, b",1234.5,7.0,1e3\n1,21,é,1236,7,1001\n',
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, way):
    assert np.array_equal(read(tmp_path, SAVED[way]), VALUES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "1002,7,#DIV/0!,3\n", "line 4: x is '#DIV/0!'"),
        (CLEAN + "#REF!,7,1,3\n", "line 4: frame is '#REF!'"),
        (CLEAN + "1002,car,1,3\n", "line 4: id is 'car'"),
        (CLEAN + "1002.5,7,1,3\n", "line 4: frame .* not a whole number"),
        (CLEAN + "1002,9007199254740993,1,3\n", "line 4: id .* too large"),
        (CLEAN + "1002,7,inf,3\n", "line 4: x .* too large"),
        (CLEAN + "1002,7,1", "line 4: it ends before y"),
        (CLEAN + "1002,7,1,5,3,5\n", "line 4: it has 6 values"),
        ("frame,id,x,y\n1,7,1,5,3,5\n", "line 2: it has 6 values"),
        (CLEAN + "frame,id,y,x\n1002,7,1,3\n", "line 4 is a second header"),
        ("frame;id;x;y\n1;7;1,234;5\n", "line 2: x '1,234' may be a fraction or thousands"),
        ("frame,id,x,x\n1,2,3,4\n", "two columns are named x"),
        ("frame,id,x,y\n", "no rows"),
        ("1" * 100_000, "not a table"),
    ],
    ids=lambda value: value[-25:],
)
def test_what_cannot_be_read_for_sure_is_named_with_its_line(tmp_path, text, message):
    with pytest.raises(StreamsceneError, match=message):
        read(tmp_path, text)


def test_another_encoding_is_named_as_the_cause(tmp_path):
    with pytest.raises(StreamsceneError, match="UTF-8"):
        read(tmp_path, CLEAN, "utf-16")


def test_clean_and_untidy_blocks_join_up_and_lines_are_counted_across_them(tmp_path, monkeypatch):
    monkeypatch.setattr(text_table, "BLOCK_CHARACTERS", 100)
    text = "frame,id,x,y\n" + "".join(f"{n},1,{n}.5,2\n" + ",,,\n" * (n == 50) for n in range(100))
    assert read(tmp_path, text)[2].tolist() == [n + 0.5 for n in range(100)]
    with pytest.raises(StreamsceneError, match="line 103:"):
        read(tmp_path, text + "100,1,?,2\n")
