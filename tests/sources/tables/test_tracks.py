import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamscene as ss


def read(folder, rows, name="tracks.csv", **options):
    (path := folder / name).write_text(
        "frame,id,x,y\n" + "".join(f"{f},{i},{x},{y}\n" for f, i, x, y in rows)
    )
    samples = ss.open_source(path, **{"fps": 10, **options}).read()
    return {moment: tracks for moment, (tracks,) in samples}


def test_only_frames_with_rows_are_frames_and_numbers_and_ids_are_kept(tmp_path):
    frames = read(tmp_path, [(97, 8, 14, 16), (95, 8, 10, 20), (97, 3, 1, 2)], size=(64, 48))
    assert list(frames) == [(95, 9.5, 64, 48), (97, 9.7, 64, 48)]
    tracks = frames[97, 9.7, 64, 48]
    assert tracks.ids.tolist() == [3, 8]
    assert tracks.boxes.tolist() == [[1, 2, 1, 2], [14, 16, 14, 16]]
    assert tracks.velocity.tolist() == [[0, 0], [20, -20]]


def test_a_sparse_table_does_not_end_its_tracks_between_rows(tmp_path):
    frames = read(tmp_path, [(frame, 1, frame / 10, 5) for frame in range(0, 1000, 100)], "tracks.txt")
    assert not any(len(tracks.ended) for tracks in frames.values())
    assert list(frames.values())[-1].velocity.tolist() == [[1, 0]]


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(-1, 4)), unique=True, max_size=40))
def test_a_track_ends_after_3_s_unseen_and_its_return_is_a_new_passage(tmp_path_factory, sightings):
    steady = [(frame, 9) for frame in range(60)]
    rows = [(frame, track, frame**2, 0) for frame, track in sightings + steady]
    last = {}
    for moment, tracks in read(tmp_path_factory.getbasetemp(), rows).items():
        over = {track for track, seen in last.items() if moment.frame - seen > 30}
        assert sorted(tracks.ended) == sorted(over)
        last = {track: seen for track, seen in last.items() if track not in over}
        assert tracks.ids.tolist() == sorted(track for frame, track, *_ in rows if frame == moment.frame)
        for track, (speed, _) in zip(tracks.ids, tracks.velocity, strict=True):
            assert speed == (10 * (moment.frame + last[track]) if track in last else 0)
            last[track] = moment.frame


def test_a_repeated_row_counts_once_and_a_row_with_no_position_is_no_sighting(tmp_path):
    frames = read(tmp_path, [(0, 1, 5, 5), (0, 1, 5, 5), (0, 2, "", ""), (1, 1, "NaN", "NaN")])
    assert [tracks.ids.tolist() for tracks in frames.values()] == [[1]]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([(0, 1, 5, 5)], {"fps": None}, "--fps"),
        ([(0, 1, 5, 5), (0, 1, 6, 5)], {}, "id 1 is in two places in frame 0"),
        ([(-1, 1, 5, 5)], {}, "negative"),
        ([(0, 1, 500, 5)], {"size": "64x48"}, "outside"),
        ([(0, 1, -3.5, 5)], {}, "must be pixels"),
    ],
)
def test_a_table_that_would_mislead_is_refused(tmp_path, rows, options, message):
    with pytest.raises(ss.StreamsceneError, match=message):
        read(tmp_path, rows, **options)


def test_a_table_with_no_header_is_refused(tmp_path):
    (path := tmp_path / "tracks.csv").write_text("1,2,3,4\n")
    with pytest.raises(ss.StreamsceneError, match="header frame,id,x,y"):
        ss.open_source(path, fps=10)
