"""Searching for planted text wherever bytes could hide it: compressed, encrypted, or in a database's free pages."""

import io
import re
import zipfile
from contextlib import closing, suppress
from pathlib import Path

import apsw
import zstandard

from abhi import memory
from abhi.crypto import schema2
from abhi.crypto.credentials import Credentials
from abhi.crypto.envelope import open_sealed
from abhi.model.kinds import TURNS
from abhi.workspace.draft import editing

PHRASE = "tide pool"
UNLOCK = ("--passphrase-env", "PHRASE")

OUTPUTS = {
    "schema 3": (),
    "schema 2": ("--format", "v2"),
    "backup": ("--format", "backup"),
    "encrypted": ("--encrypt", *UNLOCK),
    "encrypted schema 2": ("--format", "v2", "--encrypt", *UNLOCK),
}


def unzipped(data):
    """The bytes, then every ZIP member and zstd frame inside them."""
    yield data
    if data.startswith(b"WGL"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name in archive.namelist():
                yield from unzipped(archive.read(name))
        return
    for frame in re.finditer(re.escape(zstandard.FRAME_HEADER), data):
        with suppress(zstandard.ZstdError):
            yield zstandard.ZstdDecompressor().decompressobj().decompress(data[frame.start() :])


def without_a_key(path):
    return b"\n".join(unzipped(Path(path).read_bytes()))


def in_file(path):
    """All that somebody with the passphrase can read in a file."""
    data = Path(path).read_bytes()
    if data.startswith(b"WGE"):
        data, _ = open_sealed(io.BytesIO(data), Credentials(PHRASE))
    pieces = list(unzipped(data))
    sealed = [piece for piece in pieces if piece.startswith(b"{") and b'"ciphertext_b64"' in piece]
    return b"\n".join([*pieces, *(schema2.decrypt_member(member, PHRASE) for member in sealed)])


def in_database(machine):
    """The database's files as they are, and its frames, which may be split over pages."""
    pieces = [piece for path in machine.folder.glob("memory.db*") for piece in unzipped(path.read_bytes())]
    with closing(apsw.Connection(str(machine.db))) as connection:
        pieces += [zstandard.decompress(frame) for (frame,) in connection.execute("SELECT frame FROM object")]
    return b"\n".join(pieces)


def add(machine, text, **fields):
    return memory.add(machine.workspace, text, **fields).id


def add_turn(machine, text, **fields):
    with editing(machine.workspace, "add") as draft:
        return draft.create(TURNS, {"transcript_text": text, "role": "user", **fields}).id


def quote(text, session_id):
    return {"evidence_id": "e1", "session_id": session_id, "source_role": "user", "source_text": text}


def fake_token():
    """Shaped as a GitHub token, and put together here so that no scanner finds one in this file."""
    return "gh" + "p_" + "R7dK2mQ9xL4vB8nT1cW6" + "yH3jF5sZ0aE2uG9p"
