import pytest

import streamscene as ss
from streamscene.pipeline.plan import plan

VIDEO = {ss.Frame}


def names(gives=VIDEO, **options):
    return [step.wired.name for step in plan(gives, **options)]


class Neural(ss.Stage):
    def process(self, frame: ss.Frame) -> ss.Detections: ...


class Other(Neural): ...


class Counter(ss.Stage):
    class Config(ss.Config):
        limit: int = 5

    def process(self, tracks: ss.Tracks, layers: ss.Layers | None) -> None: ...


class Untyped(ss.Stage):
    def process(self, tracks): ...


class Either(ss.Stage):
    def process(self, value: ss.Tracks | ss.Layers) -> None: ...


def test_the_default_stages_suit_the_source():
    assert names() == ["detect", "track", "layers", "flow", "phases", "order"]
    assert names({ss.Frame, ss.Detections}) == names()
    assert names({ss.Detections}) == ["track", "flow", "phases", "order"]
    assert names({ss.Tracks}) == ["flow", "phases"]


def test_an_added_stage_replaces_the_giver_of_its_type_and_otherwise_goes_last():
    assert names({ss.Tracks}, stages=["flow"], add=[Counter]) == ["flow", "counter"]
    assert names(stages=[Neural, "track"], add=[Other]) == ["other", "track"]


def test_a_detector_joins_detect_whose_blobs_are_then_no_detections():
    def givers(gives=VIDEO, **options):
        return [step.wired.name for step in plan(gives, **options) if ss.Detections in step.wired.gives]

    assert names(add=[Counter, Neural]) == ["detect", "neural", *names()[1:], "counter"]
    assert names(stages=[Neural, "track"], add=["detect"]) == ["detect", "neural", "track"]
    assert (givers(), givers(add=[Neural]), givers({ss.Frame, ss.Detections})) == (["detect"], ["neural"], [])


def test_settings_can_make_an_optional_value_necessary():
    class Strict(Counter):
        @classmethod
        def requires(cls, config):
            return {} if config.limit else {ss.Layers: "a limit of 0 needs layers"}

    assert names({ss.Tracks}, stages=[Strict]) == ["strict"]
    assert "strict" in names(add=[Strict], settings={"strict.limit": 0})
    with pytest.raises(ss.StreamsceneError, match="strict: a limit of 0 needs layers"):
        names({ss.Tracks}, stages=[Strict], settings={"strict.limit": 0})


def test_settings_are_converted_to_their_types():
    assert plan({ss.Tracks}, stages=[Counter], settings={"counter.limit": "3"})[0].config.limit == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"add": ["trak"]}, "no stage named 'trak'; did you mean track?"),
        ({"stages": ["track", "detect"]}, "track needs Detections, which detect gives only after it"),
        ({"stages": ["detect", Counter]}, "counter needs Tracks, which neither the source nor a stage gives"),
        ({"stages": [Other, Neural]}, "other and neural both give Detections"),
        ({"stages": ["detect", "detect"]}, "detect is listed twice"),
        ({"add": [Untyped]}, "make tracks a plain parameter with a type"),
        ({"add": [Either]}, "cannot pass between stages"),
        ({"add": [ss.Stage]}, "has no process method"),
        ({"settings": {"track.max_gap": 1}}, "track.max_gap: no such setting; did you mean max_gap_s?"),
        ({"settings": {"track.max_gap_s": -1}}, "track.max_gap_s: input should be greater than 0"),
        ({"settings": {"track.max_gap_s": "nan"}}, "track.max_gap_s: input should be a finite number"),
        ({"settings": {"tracker.x": 1}}, "no stage named 'tracker' runs here; did you mean track?"),
        ({"plugins": ["absent.py"]}, "plugin absent.py: no such Python file"),
    ],
)
def test_a_plan_that_cannot_run_is_refused_with_the_place_and_the_mend(options, message):
    with pytest.raises(ss.StreamsceneError) as raised:
        names(**options)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ("{'track': ss.Stage}", "both have a stage named 'track'"),
        ("{'mine': 3}", "'mine' is not a subclass"),
        ("1 / 0", "ZeroDivisionError"),
        ("{}\n@ss.hookimpl\ndef streamscene_sink(): ...", "unknown hook 'streamscene_sink'"),
    ],
)
def test_a_faulty_plugin_file_is_named(tmp_path, stages, message):
    path = tmp_path / "json.py"
    path.write_text(f"import streamscene as ss\n@ss.hookimpl\ndef streamscene_stages():\n return {stages}")
    with pytest.raises(ss.StreamsceneError, match=message) as raised:
        names(plugins=[path])
    assert str(path) in str(raised.value)
