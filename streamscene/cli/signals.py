"""Signal handling: graceful shutdown and reload, both between two frames."""

import signal


class Signals:
    def __init__(self) -> None:
        self.received: int | None = None
        self._stop = self._reload = False

    def catch(self, *, reloads: bool = False) -> None:
        """From now on the first signal asks to stop, and a second Ctrl-C insists."""
        signal.signal(signal.SIGINT, self._on_stop)
        signal.signal(signal.SIGTERM, self._on_stop)
        if reloads:
            signal.signal(signal.SIGHUP, self._on_reload)
        elif hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Not nohup.
            signal.signal(signal.SIGHUP, self._on_stop)

    def stop(self) -> None:
        self._stop = True

    def stopping(self) -> bool:
        return self._stop

    def wants_reload(self) -> bool:
        asked, self._reload = self._reload, False
        return asked

    def _on_stop(self, number: int, _: object) -> None:
        self.received, self._stop = number, True
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def _on_reload(self, *_: object) -> None:
        self._reload = True
