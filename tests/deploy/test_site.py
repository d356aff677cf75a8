"""deploy/site.toml holds every key, and says the truth about each default."""

import re
import shutil
import tomllib

from pydantic_core import to_jsonable_python

from streamscene.service.config import site as config
from streamscene.service.specs import CameraOptions, Retention
from streamscene.stages import streamscene_stages
from tests.deploy.files import DEPLOY

TEXT = (DEPLOY / "site.toml").read_text()
STAGES = {f"defaults.{name}.": stage.Config for name, stage in streamscene_stages().items()}
TABLES = {
    "": config.SiteTable,
    "bus.": config.BusTable,
    "web.": config.WebTable,
    "retention.": Retention,
    "defaults.": CameraOptions,
    "cameras.door.": config.CameraTable,
    "sinks.guard.": config.SinkTable,
} | STAGES
FIELDS = {
    place + key: field
    for place, model in TABLES.items()
    for key, field in model.model_fields.items()
    if not any(table.startswith(f"{place}{key}.") for table in TABLES)
    and not (model is config.CameraTable and key in CameraOptions.model_fields)
}
UNCOMMENTED = re.sub(r"(?m)^#(?=\S)", "", TEXT)
WITHOUT_EXAMPLES = re.sub(r"(?m)^.* # example$", "", UNCOMMENTED)


def flat(table, place=""):
    for key, value in table.items():
        yield from flat(value, f"{place}{key}.") if isinstance(value, dict) else [(place + key, value)]


def test_it_lists_every_key_and_no_other():
    assert dict(flat(tomllib.loads(UNCOMMENTED))).keys() == FIELDS.keys()


def test_what_is_no_example_is_the_default_and_every_default_is_shown():
    defaults = {
        key: field.get_default(call_default_factory=True)
        for key, field in FIELDS.items()
        if not field.is_required() and field.default is not None
    }
    assert dict(flat(tomllib.loads(WITHOUT_EXAMPLES))) == to_jsonable_python(defaults)


def test_it_is_accepted_as_it_stands_and_with_its_examples(tmp_path):
    (tmp_path / "door.password").write_text("secret\n")
    path = tmp_path / "site.toml"
    shutil.copy(DEPLOY / "site.toml", path)
    assert [camera.name for camera in config.read_config(path).cameras] == ["door"]
    # These name files or plugins that a site would have.
    path.write_text(re.sub(r"(?m)^(key|token_file|detections) =.*", "", UNCOMMENTED.partition("[sinks.")[0]))
    assert config.read_config(path).cameras[0].spec.fps == 25
