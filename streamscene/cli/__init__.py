"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import re
import signal
import sys

from streamscene.service.process import log_to_stderr, use_one_thread
from streamscene.values.errors import StreamsceneError

# The parser repeats an argument that it cannot place, such as the rest of a password after a space.
_STRAY_LOGIN = re.compile(r"(?<= )(?:\(.*|'[^']*)@.*", re.S)


def main() -> None:
    # Until a command has something to finish, Ctrl-C just ends it, even inside the compiler.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    use_one_thread()
    log_to_stderr()

    import typer

    from streamscene.cli.app import app

    try:
        sys.exit(app(sys.argv[1:] or ["--help"], standalone_mode=False))
    except typer.TyperException as error:
        hidden = "(not shown: it may hold a password, so put each URL in quotes)"
        _fail(_STRAY_LOGIN.sub(hidden, error.format_message()), error.exit_code)
    except typer.Abort:
        sys.exit(1)
    except StreamsceneError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _fail(text: str, code: int = 1) -> None:
    from streamscene.sources.addresses import hide_secrets

    if text:
        print(f"streamscene: {' '.join(hide_secrets(text).splitlines())}", file=sys.stderr)
    sys.exit(code)
