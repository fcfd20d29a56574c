"""Who may read an output. What came from an encrypted file stays encrypted unless the user says otherwise."""

from collections.abc import Sequence
from functools import reduce

from abhi.crypto.audience import Audience, merged_audience, new_audience
from abhi.crypto.credentials import PASSPHRASE_HINT
from abhi.crypto.identity import Identity
from abhi.crypto.keys import Keys
from abhi.errors import WaggleError
from abhi.file.source import Source
from abhi.sharing.options import Export


def is_explicit(export: Export) -> bool:
    """Whether the user said how to encrypt the output, or not to."""
    return bool(export.encrypt or export.recipients or export.decrypt)


def audience_for(export: Export, keys: Keys, inputs: Sequence[Source]) -> Audience | None:
    """Return the readers to encrypt an output for, or None for plaintext.

    `inputs` are the files that the output is made from, and the one that it replaces.
    """
    if export.decrypt:
        if export.encrypt or export.recipients:
            raise WaggleError("--decrypt does not go with --encrypt or --recipient")
        return None
    locked = [source for source in inputs if source.encrypted]
    if locked and not is_explicit(export):
        return reduce(merged_audience, filter(None, map(audience_of, locked)))
    passphrase = export.passphrase if export.encrypt or not locked else None
    recipients = export.recipients or (() if passphrase else export.usual_recipients)
    if export.encrypt and passphrase is None and not recipients:
        passphrase = new_passphrase(keys)
    if passphrase is None and not recipients:
        return None
    return new_audience(passphrase, map(keys.ring.public_key, recipients))


def audience_of(source: Source) -> Audience | None:
    """Who can read a file. The reference's encryption has no key slots, so those are made from its passphrase."""
    return source.audience or (new_audience(source.passphrase) if source.passphrase else None)


def schema2_passphrase(audience: Audience | None) -> str | None:
    """Return the passphrase for schema 2's own encryption, or None if the audience needs recipients."""
    return audience.passphrase.decode() if audience and audience.passphrase and not audience.recipients else None


def new_passphrase(keys: Keys) -> str:
    if keys.passphrase is not None:
        return keys.passphrase
    if keys.ask is None:
        raise WaggleError("encryption needs a passphrase or a recipient", PASSPHRASE_HINT)
    return keys.ask(True)


def signer_for(export: Export, keys: Keys) -> Identity | None:
    """The identity that signs. A machine that has none makes one."""
    if not (export.sign or export.sign_as):
        return None
    if not export.sign_as and not keys.ring.identities():
        keys.ring.new()
    return keys.ring.identity(export.sign_as)
