import hashlib
import zipfile
from pathlib import Path

import msgspec
import pytest

from abhi.crypto import schema2
from abhi.crypto.credentials import LockedError
from abhi.crypto.identity import new_identity
from abhi.crypto.trust import NamedKey
from abhi.errors import DamagedError, WaggleError

REFERENCE = Path(__file__).parents[2] / "fixtures" / "reference"
DATA = ["transcripts.jsonl", "nodes.jsonl", "edges.jsonl", "context_windows.jsonl"]


def members(name):
    with zipfile.ZipFile(REFERENCE / name) as archive:
        return {member: archive.read(member) for member in archive.namelist()}


def content_hash(manifest, data):
    kept = {key: value for key, value in manifest.items() if key not in ("content_hash", "export_context")}
    kept["signatures"] = {"algorithm": "ed25519", "present": False}
    return "sha256:" + hashlib.sha256(msgspec.json.encode(kept, order="sorted") + data).hexdigest()


@pytest.mark.parametrize("name", ["signed.abhi", "signed-encrypted.abhi"])
def test_the_reference_s_files_open_and_verify(name):
    stored = members(name)
    manifest = msgspec.json.decode(stored["manifest.json"])
    read = (lambda member: schema2.decrypt_member(member, "correct horse")) if "encrypted" in name else bytes
    data = b"".join(read(stored[member]) for member in DATA)
    hashes = [content_hash(manifest, data), content_hash(manifest | {"members": {}}, data)]
    assert hashes[0] == manifest["content_hash"]
    signed = stored[schema2.SIGNATURE_MEMBER], stored[schema2.PUBLIC_KEY_MEMBER]
    assert not schema2.verify(*signed, hashes, []).trusted
    with pytest.raises(DamagedError, match="does not match"):
        schema2.verify(*signed, [content_hash(manifest | {"members": {}}, data + b"\n")], [])


def test_a_written_member_has_the_reference_s_shape_and_opens_under_either_composition():
    stored, parameters = schema2.encrypt_member(b"", "cafe\u0301")
    written, theirs = msgspec.json.decode(stored), msgspec.json.decode(members("encrypted.abhi")["edges.jsonl"])
    assert list(written) == list(theirs) and written["iterations"] == theirs["iterations"]
    assert parameters | {"ciphertext_b64": written["ciphertext_b64"]} == written
    assert schema2.decrypt_member(stored, "caf\u00e9") == b""


def test_a_wrong_or_empty_passphrase_is_refused():
    with pytest.raises(LockedError):
        schema2.decrypt_member(members("encrypted.abhi")["edges.jsonl"], "wrong")
    with pytest.raises(WaggleError, match="empty"):
        schema2.encrypt_member(b"", "")


@pytest.mark.parametrize("change", [{"iterations": 10**12}, {"nonce_b64": ""}, {"kdf": "md5"}, {"salt_b64": "?"}])
def test_absurd_parameters_are_damage(change):
    member = msgspec.json.decode(members("encrypted.abhi")["edges.jsonl"]) | change
    with pytest.raises(DamagedError, match=next(iter(change))):
        schema2.decrypt_member(msgspec.json.encode(member), "correct horse")


def test_a_signature_made_here_names_its_trusted_signer():
    identity = new_identity()
    signature, pem = schema2.sign(identity, "sha256:00").values()
    assert schema2.verify(signature, pem, ["sha256:00"], [NamedKey(identity.public, "ana")]).name == "ana"
    with pytest.raises(DamagedError, match="public key"):
        schema2.verify(signature, b"junk", ["sha256:00"], [])
