import pytest
from hypothesis import settings

pytest_plugins = ["testbed.rtsp", "testbed.running", "testbed.pages", "tests.webcams"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

PROGRAM_FIXTURES = {"browser", "mediamtx", "mosquitto", "rack", "rtsp_camera", "self_signed"}


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    for item in items:
        if PROGRAM_FIXTURES.intersection(item.fixturenames):
            item.add_marker("programs")
