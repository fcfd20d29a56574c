"""What this machine last sent to each file, so that a teammate who widens the file does not widen that."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from abhi.sharing.options import Export
from abhi.snapshot.summary import View
from abhi.store.protocol import Store
from abhi.store.setting_keys import SENT_EVERY_PROJECT, SENT_VIEWS


class SentView(Struct, frozen=True):
    view: View = View()  # without its audience
    for_others: bool | None = None  # None: nobody has said, so the file's place decides
    every_project: bool = False  # the user gave --scope all


_SENT = SENT_VIEWS.holding(SentView)


def last(store: Store, path: Path) -> SentView:
    found = _SENT.get(store, _key(path)) or SentView()
    return replace(found, every_project=SENT_EVERY_PROJECT.get(store, _key(path)) is not None)


def note(store: Store, path: Path, export: Export, sent: View, *, is_new: bool) -> None:
    """Remember the view that a person has just sent."""
    before = SentView() if is_new else last(store, path)
    for_others = sent.for_others or (before.for_others if export.for_others is None else False)
    every_project = (export.everything or before.every_project) and not sent.project
    key, view, mark = _key(path), SentView(replace(sent, for_others=False), for_others), "" if every_project else None
    if (_SENT.get(store, key), SENT_EVERY_PROJECT.get(store, key)) != (view, mark):
        with store.writing():
            _SENT.set(store, key, view)
            SENT_EVERY_PROJECT.set(store, key, mark)


def _key(path: Path) -> str:
    return str(path.resolve()).encode(errors="backslashreplace").decode()
