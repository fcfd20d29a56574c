"""Encryption, identities and signatures, over bytes. `spec/envelope.md` gives the formats.

Only `primitives` imports `cryptography`, and only when called, so any module here is cheap to import.
"""
