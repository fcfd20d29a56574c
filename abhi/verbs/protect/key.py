"""key: create, list, export, import, trust and distrust keys."""

from pathlib import Path

from abhi.atomic import replacing
from abhi.crypto import trust
from abhi.crypto.identity import fingerprint
from abhi.crypto.keyring import DEFAULT_NAME, KeyringEntry
from abhi.errors import WaggleError
from abhi.workspace.workspace import Workspace


def new_key(workspace: Workspace, name: str = DEFAULT_NAME) -> KeyringEntry:
    return KeyringEntry(name.lower(), workspace.keys.ring.new(name), own=True)


def list_keys(workspace: Workspace) -> list[KeyringEntry]:
    return workspace.keys.ring.entries()


def export_key(workspace: Workspace, name: str | None = None, *, secret: bool = False, to: Path | None = None) -> str:
    """An identity's public key, or with `secret` the whole identity. `to` must not exist yet."""
    ring = workspace.keys.ring
    text = ring.export_identity(name) if secret else f"{ring.public_key(name) if name else ring.identity().public}\n"
    if to is not None:
        if to.exists():
            raise WaggleError(f"{to} exists already", "choose another path")
        with replacing(to) as stream:
            stream.write(text.encode())
    return text


def import_key(workspace: Workspace, identity_file: bytes, name: str = DEFAULT_NAME) -> KeyringEntry:
    identity = trust.parse_identity_file(identity_file, "the key's file")
    return KeyringEntry(name.lower(), workspace.keys.ring.import_identity(identity, name), own=True)


def trust_key(workspace: Workspace, text: bytes, name: str | None = None) -> KeyringEntry:
    """Trust the one public key in `text`. Without a name it goes by the start of its fingerprint."""
    found = trust.parse_trusted_keys(text, "the key")
    if len(found) != 1:
        raise WaggleError(f"expected one public key, and found {len(found)}")
    key = found[0].key
    name = name or "".join(filter(str.isalnum, fingerprint(key.signing)))[-12:]
    workspace.keys.ring.trust(key, name)
    return KeyringEntry(name.lower(), key, own=False)


def distrust_key(workspace: Workspace, key: str) -> None:
    """Stop trusting a public key, given as its text or its name."""
    workspace.keys.ring.distrust(key)
