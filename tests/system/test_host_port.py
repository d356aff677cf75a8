import pytest

from streamscene.system.host_port import HostPort


@pytest.mark.parametrize(
    ("text", "shown"),
    [(" Cam:1 ", "cam:1"), ("cam", "cam:80"), ("0", "here:0"), ("", "here:80"), ("::1", "[::1]:80")],
)
def test_defaults_fill_what_is_left_out(text, shown):
    assert str(HostPort.parse(text, host="here", port=80)) == shown


@pytest.mark.parametrize("text", ["a", "1", "a:b", "a:65536", "a:1/b", "a:1?b", "me@a:1", "rtsp://me:b@a:1"])
def test_anything_else_is_refused_and_not_repeated(text):
    with pytest.raises(ValueError, match=r"^not HOST:PORT$") as caught:
        HostPort.parse(text)
    assert caught.value.__context__ is None


def test_aliases_become_addresses_on_request():
    assert HostPort.parse("localhost:1").without_alias().loopback
    assert HostPort.parse("*:1").without_alias() == ("0.0.0.0", 1)
