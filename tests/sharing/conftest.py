import pytest
from leaks import PHRASE

from abhi.crypto import schema2


@pytest.fixture(autouse=True)
def passphrase(monkeypatch, scratch_home):
    """The variable PHRASE holds the passphrase. Schema 2 derives a key for each member, so it gets a cheap KDF."""
    monkeypatch.setenv("PHRASE", PHRASE)
    monkeypatch.setattr(schema2, "ITERATIONS", 1000)
