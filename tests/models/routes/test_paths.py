import numpy as np
import pytest

from streamscene.models.routes.paths import cut_at_reversal


def path(xs, ys=0.3, speed=0.15, size=0.08):
    rows = np.column_stack(np.broadcast_arrays(xs, ys, speed, size))
    rows[0, 2] = 0
    return rows


def there_and_back(out, back, **options):
    turn = 0.02 * out
    return path(np.r_[0.02 * np.arange(out), turn - 0.02 * np.arange(back)], **options)


def test_a_track_that_jumps_to_an_oncoming_object_keeps_its_first_part():
    part = cut_at_reversal(there_and_back(25, 30))
    assert part[[0, -1], 0] == pytest.approx([0, 0.5], abs=0.07)
    assert (np.diff(part[:, 0]) > 0).all()


def test_one_that_had_hardly_begun_keeps_its_second():
    part = cut_at_reversal(there_and_back(5, 35))
    assert part[-1, 0] == pytest.approx(-0.58)
    assert len(part) < 39
    assert part[0, 2] == 0


def test_a_cars_u_turn_and_a_tables_track_are_left_whole():
    angles = np.linspace(-np.pi / 2, np.pi / 2, 16)
    straight = np.linspace(0, 0.38, 20)
    xs = np.r_[straight, 0.4 + 0.1 * np.cos(angles), straight[::-1]]
    ys = np.r_[np.full(20, 0.2), 0.3 + 0.1 * np.sin(angles), np.full(20, 0.4)]
    for whole in path(xs, ys, speed=0.1), there_and_back(25, 30, size=0.0):
        assert np.array_equal(cut_at_reversal(whole), whole)
