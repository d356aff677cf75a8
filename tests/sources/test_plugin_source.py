from itertools import islice

import pytest

import streamscene as ss
from streamscene.sources.plugin_source import PluginSource

URL = "flaky://user:secret@host"


class Flaky(ss.Source):
    name, gives = "flaky", frozenset()

    def __init__(self, url):
        self.url = url

    def read(self):
        yield from (ss.Sample(ss.Moment(number, number / 10, 8, 8), ()) for number in range(2))
        raise OSError(f"lost {self.url}")


def test_a_plugins_file_that_breaks_off_gives_one_line_without_its_url():
    with pytest.raises(ss.StreamsceneError, match=r"^source flaky: OSError: lost \(its URL\)$"):
        list(PluginSource("flaky", Flaky, URL).read())


def test_a_plugins_camera_is_read_again_and_its_numbers_and_times_go_on_rising():
    source = PluginSource("flaky", type("Live", (Flaky,), {"live": True}), URL)
    items = list(islice((item for item in source.read() if not isinstance(item, ss.Idle)), 6))
    assert [item.up for item in items[2:4]] == [False, True]
    frames, times, *_ = zip(*(item.moment for item in items[:2] + items[4:]), strict=True)
    assert (frames, list(times)) == ((0, 1, 2, 3), sorted(set(times)))
