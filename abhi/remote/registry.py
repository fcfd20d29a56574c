"""The remotes that this machine knows."""

from typing import Literal

import msgspec
from msgspec import Struct

from abhi.snapshot.summary import View
from abhi.store.protocol import Store

_REMOTE = "remote/"


class Remote(Struct, frozen=True, kw_only=True):
    name: str
    url: str
    kind: Literal["file", "objects"]
    view: View = View()


def all_remotes(store: Store) -> dict[str, Remote]:
    return {name: msgspec.json.decode(text, type=Remote) for name, text in store.settings.under(_REMOTE).items()}
