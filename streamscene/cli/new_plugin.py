"""`streamscene new-plugin`."""

import re
from pathlib import Path
from string import Template
from typing import Annotated

from typer import Argument

from streamscene.values.errors import StreamsceneError

_NAME = re.compile(r"[a-z][a-z\d]*([_-][a-z\d]+)*", re.ASCII)
_MAX_NAME_LENGTH = 40


def new_plugin(
    name: Annotated[str, Argument(metavar="NAME", help="The stage's name, and that of the new folder.")],
) -> None:
    """Write a plugin package with one stage and its tests."""
    from importlib.resources import files

    from streamscene.pipeline.plugins import find_stages

    if len(name) > _MAX_NAME_LENGTH or not _NAME.fullmatch(name):
        raise StreamsceneError(
            f"{name!r} cannot name a plugin: use up to {_MAX_NAME_LENGTH} lower-case letters and digits, "
            "as in queue-length"
        )
    if (folder := Path(name)).exists() and (folder.is_file() or any(folder.iterdir())):
        raise StreamsceneError(f"{folder} already exists: choose another name, or move it away")
    if name in find_stages():
        raise StreamsceneError(f"a stage named {name!r} is already installed: choose another name")
    words = re.split("[_-]", name)
    package = "_".join(["streamscene", *words])
    names = {
        "name": name,
        "package": package,
        "distribution": package.replace("_", "-"),
        "stage": "".join(map(str.capitalize, words)) + "Stage",
    }
    targets = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        "stage.py": f"{package}/__init__.py",
        "test.py": f"tests/test_{'_'.join(words)}.py",
    }
    for source, target in targets.items():
        template = Template(files("streamscene.cli").joinpath("template", f"{source}.in").read_text("utf-8"))
        (folder / target).parent.mkdir(parents=True, exist_ok=True)
        (folder / target).write_text(template.substitute(names), "utf-8")
    (folder / package / "py.typed").touch()
    print(f"Wrote {folder}. Next:\n\n    cd {folder}\n    pip install -e '.[test]'\n    python -m pytest")
