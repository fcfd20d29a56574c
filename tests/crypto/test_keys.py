import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from abhi.crypto.identity import PublicKey, fingerprint, new_identity, parse_identity, parse_public_key
from abhi.crypto.keyring import Keyring, KeyringEntry
from abhi.crypto.signature import sign, verify
from abhi.crypto.trust import NamedKey, parse_identity_file, parse_trusted_keys, read_trusted_keys
from abhi.crypto.verdict import Verdict
from abhi.errors import DamagedError, NotFoundError, WaggleError

ANA, BEN = new_identity(), new_identity()


@pytest.fixture
def keyring(tmp_path):
    return Keyring(tmp_path / "home" / "keys")


def test_a_key_survives_wrapping_and_a_change_of_case():
    text = str(ANA.public)
    assert parse_public_key(f" {text[:60]}\r\n{text[60:].upper()}\n") == ANA.public
    assert parse_identity(ANA.secret_text().lower()) == ANA


@pytest.mark.parametrize(
    ("parse", "text"),
    [(parse_public_key, str(ANA.public)), (parse_identity, ANA.secret_text())],
    ids=["public", "secret"],
)
def test_every_typo_and_cut_in_a_key_is_noticed(parse, text):
    for at in range(len(text)):
        for wrong in (text[:at], text[:at] + ("b" if text[at] in "aA" else "a") + text[at + 1 :], text[:at] + "é"):
            with pytest.raises(WaggleError):
                parse(wrong)


def test_a_secret_key_in_the_wrong_place_is_never_quoted(keyring):
    secret = ANA.secret_text()
    for misuse in (keyring.public_key, keyring.new, keyring.identity, lambda s: parse_trusted_keys(s.encode(), "f")):
        with pytest.raises(WaggleError) as raised:
            misuse(secret)
        assert secret[-30:].lower() not in f"{raised.value} {raised.value.hint}".lower()


def test_trusted_keys_read_as_people_save_them():
    text = f"\ufeff# team\r\n\r\n  {ANA.public}\tAna  Lima # laptop\r\n\ufeff{BEN.public}"
    assert parse_trusted_keys(text.encode(), "f") == [NamedKey(ANA.public, "Ana Lima"), NamedKey(BEN.public)]


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"# team\n\nwaggle1abc", "line 3.*checksum"), ("# team".encode("utf-16"), "UTF-8"), (bytes(2 << 20), "large")],
    ids=["typo", "utf-16", "huge"],
)
def test_a_bad_file_of_trusted_keys_names_the_cause(tmp_path, data, cause):
    (tmp_path / "keys").write_bytes(data)
    with pytest.raises(WaggleError, match=cause):
        read_trusted_keys(tmp_path / "keys")


def test_reading_an_absent_keyring_creates_nothing(keyring):
    assert keyring.entries() == [] and not keyring.folder.exists()
    with pytest.raises(NotFoundError):
        keyring.identity()


@pytest.mark.skipif(os.name != "posix", reason="file modes are POSIX's")
def test_the_keyring_is_private(keyring):
    keyring.new()
    assert keyring.folder.stat().st_mode & 0o777 == 0o700
    assert [path.stat().st_mode & 0o777 for path in keyring.folder.iterdir()] == [0o600]


def test_an_identity_moves_to_another_machine(keyring, tmp_path):
    public, other = keyring.new("Laptop"), Keyring(tmp_path / "other")
    for _ in range(2):
        other.import_identity(parse_identity_file(keyring.export_identity().encode(), "f"), "laptop")
    assert other.entries() == [KeyringEntry("laptop", public, own=True)]
    assert other.identities() == (keyring.identity("LAPTOP"),)


def test_of_racing_writers_one_gets_the_name_and_keeps_its_key(keyring):
    with ThreadPoolExecutor(8) as pool:
        attempts = [pool.submit(keyring.new) for _ in range(8)]
    assert [attempt.result() for attempt in attempts if not attempt.exception()] == [keyring.identity().public]
    with pytest.raises(WaggleError, match="already"):
        keyring.trust(BEN.public, "default")


@pytest.mark.parametrize("name", ["", "../up", "a/b", "a\\b", "a\n", "x" * 49])
def test_a_name_cannot_leave_the_folder(keyring, name):
    with pytest.raises(WaggleError, match="name"):
        keyring.new(name)


def test_trust_is_given_by_name_and_taken_back_under_every_name(keyring):
    keyring.import_identity(ANA)
    keyring.trust(BEN.public, "ben")
    keyring.trust(BEN.public, "ben@work")
    assert keyring.public_key("Ben") == keyring.public_key(str(BEN.public)) == BEN.public
    assert verify(sign(BEN, b"m"), b"m", keyring.trusted()).name == "ben"
    keyring.distrust("ben")
    assert keyring.trusted() == [NamedKey(ANA.public, "default")]
    with pytest.raises(NotFoundError):
        keyring.distrust("default")


def test_a_verdict_says_who_signed_and_whether_they_are_trusted():
    document, signer = sign(ANA, b"m"), (fingerprint(ANA.public.signing), str(ANA.public))
    assert verify(document, b"m", [NamedKey(ANA.public, "ana")]) == Verdict(*signer, trusted=True, name="ana")
    assert verify(document, b"m", [NamedKey(BEN.public, "ben")]) == Verdict(*signer, trusted=False)


def test_a_signature_covers_the_data_and_the_whole_key():
    document = sign(ANA, b"m")
    mixed = PublicKey(ANA.public.signing, BEN.public.encryption)
    relabelled = document.replace(str(ANA.public).encode(), str(mixed).encode())
    for arguments in ((document, b"n", []), (relabelled, b"m", [])):
        with pytest.raises(DamagedError, match="does not match"):
            verify(*arguments)


def test_a_malformed_signature_is_damage():
    good = sign(ANA, b"m")
    for document in (b"", b"[]", good[:-6] + b'"}', good.replace(b"ed2", b"\xff"), good + b" " * 5000):
        with pytest.raises(DamagedError):
            verify(document, b"m", [])
