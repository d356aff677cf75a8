"""The request dispatcher, which whoever writes the state directory calls a few times a second."""

from collections.abc import Callable

from streamscene.service.control import offline
from streamscene.service.hub import Hub
from streamscene.service.state.requests import Action, Reload, Reply, collect
from streamscene.values.errors import StreamsceneError
from streamscene.values.messages import Message


def refuse_reload(reply: Reply) -> None:
    reply("this run has no configuration to reload")


def dispatch_requests(
    hub: Hub,
    output: Callable[[list[Message]], None] = lambda _: None,
    *,
    forward: Callable[[Action, Reply], bool] = lambda *_: False,
    reload: Callable[[Reply], None] = refuse_reload,
) -> None:
    """`forward` says if it has taken an action. Any other is done offline, and `output` gets its events."""
    for request, reply in collect(hub.state) if hub.state else ():
        if isinstance(request, Reload):
            reload(reply)
        elif not forward(request, reply):
            try:
                events = offline.commit(hub, request.camera, *offline.dry_run(hub, request))
            except StreamsceneError as error:
                reply(str(error))
            else:
                reply(None)
                output(events)
