"""What this machine last sent to each file, so that a teammate who widens the file does not widen that."""

from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from abhi.sharing.options import Export
from abhi.snapshot.summary import View
from abhi.store.protocol import Store

_SENT = "sent-view/"  # then the path
_EVERY_PROJECT = "every-project/"  # then the path


class SentView(Struct, frozen=True):
    view: View = View()  # without its audience
    for_others: bool | None = None  # None: nobody has said, so the file's place decides
    every_project: bool = False  # the user gave --scope all


def last(store: Store, path: Path) -> SentView:
    text = store.settings.get(_name(_SENT, path))
    found = msgspec.json.decode(text, type=SentView) if text else SentView()
    return replace(found, every_project=store.settings.get(_name(_EVERY_PROJECT, path)) is not None)


def note(store: Store, path: Path, export: Export, sent: View, *, is_new: bool) -> None:
    """Remember the view that a person has just sent."""
    before = SentView() if is_new else last(store, path)
    for_others = sent.for_others or (before.for_others if export.for_others is None else False)
    every_project = (export.everything or before.every_project) and not sent.project
    values = {
        _name(_SENT, path): msgspec.json.encode(SentView(replace(sent, for_others=False), for_others)).decode(),
        _name(_EVERY_PROJECT, path): "" if every_project else None,
    }
    for name, value in values.items():
        if store.settings.get(name) != value:
            with store.writing():
                store.settings.set(name, value)


def forget(store: Store, matches: Callable[[str], bool]) -> None:
    """Drop the views with a name that is being purged. The next write to such a file asks for its project."""
    for path, text in store.settings.under(_SENT).items():
        sent = msgspec.json.decode(text, type=SentView)
        if any(map(matches, filter(None, (sent.view.project, sent.view.agent_id, sent.view.session_id)))):
            store.settings.set(_SENT + path, msgspec.json.encode(replace(sent, view=View())).decode())


def _name(prefix: str, path: Path) -> str:
    return prefix + str(path.resolve()).encode(errors="backslashreplace").decode()
