"""The messages between a machine and a team server: MessagePack, in one POST each."""

from typing import TypeVar

import msgspec
from msgspec import Struct

from abhi import limits
from abhi.errors import DamagedError
from abhi.model.kinds import Kind
from abhi.snapshot.summary import View
from abhi.snapshot.tree import Tree

T = TypeVar("T")

HELLO, FETCH, PUSH = "/sync/hello", "/sync/fetch", "/sync/push"
MEDIA_TYPE = "application/vnd.waggle.sync"
PUSH_BYTES = 8 * limits.MIB  # of lines; one more record may follow
REQUEST_BYTES = 2 * PUSH_BYTES + limits.LINE_BYTES
RESPONSE_BYTES = limits.INDEX_BYTES


class Hello(Struct, frozen=True):
    """The server's answer to a greeting: what the key reaches."""

    tenant: str
    projects: tuple[str, ...]  # that the key is limited to


class Fetch(Struct, frozen=True):
    """A request for the tree, and for the chunks that the caller lacks."""

    held: list[str]  # digests of chunks that came from this server or went to it, and no others
    vectors: bool
    project: str = ""  # if only one is wanted


class ChunkPayload(Struct, frozen=True, array_like=True):
    frame: bytes
    vectors: bytes


class FetchPage(Struct, frozen=True):
    """The answer to a `Fetch`: the whole tree, and some of the missing chunks."""

    tree: Tree
    parcels: dict[str, ChunkPayload]  # the chunks, by digest; the field's name is part of the protocol
    projects: tuple[str, ...]
    senders: dict[str, dict[str, str]] = {}  # for the nodes in these chunks: see `abhi.history.senders`


class Push(Struct, frozen=True):
    """The changed lines that a machine sends."""

    lines: dict[Kind, bytes]
    dropped: dict[Kind, list[str]]  # ids of stand-ins whose originals are among the lines


class Receipt(Struct, frozen=True):
    """The answer to a `Push`."""

    refused: list[str]  # ids of records that lie outside the key's projects


class ProjectsView(View, frozen=True, kw_only=True):
    """A view that is also limited to some projects."""

    names: tuple[str, ...]

    @property
    def narrows(self) -> bool:
        return True

    def admits(self, project: str, agent_id: str, session_id: str, changed: str) -> bool:
        return project in self.names and super().admits(project, agent_id, session_id, changed)


def decode(data: bytes, shape: type[T]) -> T:
    try:
        return msgspec.msgpack.decode(data, type=shape)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise DamagedError(f"a sync message is malformed: {error}", "use the same Waggle on both sides") from None
