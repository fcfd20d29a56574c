"""The result of checking a signature. Importing this loads no cryptography."""

import msgspec


class Verdict(msgspec.Struct, frozen=True):
    """Who made a valid signature. `name` comes from the trusted keys, never from the file.

    `key` is the text that `waggle key trust` takes. It is empty for an unknown signer of schema 2.
    """

    fingerprint: str
    key: str
    trusted: bool
    name: str = ""
