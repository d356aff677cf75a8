import numpy as np
import pytest

import streamscene as ss
from testbed.clips import number_of, numbered, write_clip

ROWS = "4,-1,50,60,10,20,0.5,-1,-1,-1\n2,-1,10,20,30,40,0.9,-1,-1,-1\n4,-1,1,2,3,4,0.25,-1,-1,-1\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="det.txt"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    return save


def test_every_frame_is_a_frame_and_the_first_is_numbered_0(saved):
    samples = list(ss.open_source(saved(ROWS), fps=10, size="640x480").read())
    assert [sample.moment for sample in samples] == [(n, n / 10, 640, 480) for n in range(4)]
    boxes = [sample.values[0].boxes.tolist() for sample in samples]
    assert boxes == [[], [[10, 20, 40, 60]], [], [[50, 60, 60, 80], [1, 2, 4, 6]]]
    assert samples[0].values[0].boxes.shape == (0, 4)
    assert samples[3].values[0].scores.tolist() == [0.5, 0.25]


def test_a_file_with_a_frame_0_counts_from_there(saved):
    samples = ss.open_source(saved("0,-1,1,1,5,5,1\n2,-1,1,1,5,5,1\n"), fps=10).read()
    assert [len(sample.values[0]) for sample in samples] == [1, 0, 1]


def test_a_header_says_which_column_is_which(saved):
    path = saved("conf,Frame,bb_left,bb_top,bb_width,bb_height\n0.5,1,10,20,30,40\n")
    (found,) = next(ss.open_source(path, fps=10).read()).values
    assert (found.boxes.tolist(), found.scores.tolist()) == ([[10, 20, 40, 60]], [0.5])


@pytest.mark.parametrize(
    ("given", "scores"),
    [
        ((-1, -1), (1, 1)),
        ((0, 0), (1, 1)),
        (("", ""), (1, 1)),
        ((0.3, -1), (0.3, 1)),
        ((35, 90), (0.35, 0.9)),
        ((40, 160), (0.25, 1)),
        ((-np.log(3), 0, np.log(9)), (0.25, 0.5, 0.9)),
    ],
)
def test_scores_of_any_range_become_0_to_1(saved, given, scores):
    path = saved("".join(f"1,-1,1,1,5,5,{score}\n" for score in given))
    assert next(ss.open_source(path, fps=10).read()).values[0].scores == pytest.approx(scores)


@pytest.mark.parametrize("separator", ",;\t")
def test_labels_are_read_in_lower_case_and_may_be_missing(saved, separator):
    text = 'Frame,left,top,width,height,Label\n1,1,1,5,5, Car\n\n1,1,1,5,5,\n1,1,1,5,5,"fire engine"\n'
    (found,) = next(ss.open_source(saved(text.replace(",", separator)), fps=10).read()).values
    assert found.labels == ["car", None, "fire engine"]


def test_a_class_number_is_a_label_however_it_is_spelled_and_minus_one_is_none(saved):
    text = "frame,left,top,width,height,class\n" + "".join(
        f"1,1,1,5,5,{each}\n" for each in ("2", "2.0", "-1")
    )
    assert next(ss.open_source(saved(text), fps=10).read()).values[0].labels == ["2", "2", None]


def test_a_box_with_no_size_is_left_out_with_a_word(saved, caplog):
    path = saved("1,-1,1,1,0,5\n1,-1,1,1,5,5\n1,-1,nan,1,5,5\n")
    assert len(next(ss.open_source(path, fps=10).read()).values[0]) == 1
    assert "2 boxes" in caplog.text


def test_the_size_defaults_to_the_boxes_extent_but_the_rate_must_be_given(saved):
    assert next(ss.open_source(saved(ROWS), fps=10).read()).moment[2:] == (60, 80)
    with pytest.raises(ss.StreamsceneError, match="--fps"):
        ss.open_source(saved(ROWS))


def test_a_sequences_own_description_gives_rate_size_and_length(saved):
    saved("[Sequence]\nframeRate=20\nseqLength=6\nimWidth=1920\nimHeight=1080\n", "seqinfo.ini")
    assert list(ss.open_source(saved(ROWS, "det/det.txt")).read())[-1].moment == (5, 0.25, 1920, 1080)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1798880000,-1,1,1,5,5\n", "frame numbers"),
        ("1,2,3,4\n", "found no width"),
        ("1,1,1,1,0,0\n", "size"),
    ],
)
def test_what_are_no_detections_is_refused(saved, text, message):
    with pytest.raises(ss.StreamsceneError, match=message):
        ss.open_source(saved(text), fps=10)


def test_beside_a_video_each_frame_comes_with_its_boxes(saved, tmp_path):
    source = ss.open_source(write_clip(tmp_path / "a.mp4", numbered(6)), detections=saved(ROWS))
    assert source.gives == {ss.Frame, ss.Packets, ss.Detections}
    pairs = [(number_of(frame), len(found)) for _, (frame, found) in source.read()]
    assert pairs == list(enumerate([0, 1, 0, 2, 0, 0]))


def test_a_live_camera_takes_no_detections_file(saved):
    with pytest.raises(ss.StreamsceneError, match="recorded video"):
        ss.open_source("rtsp://127.0.0.1/cam", detections=saved(ROWS))
