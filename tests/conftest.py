from hypothesis import settings

pytest_plugins = ["tests.rtsp", "tests.running", "tests.pages", "tests.webcams"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
