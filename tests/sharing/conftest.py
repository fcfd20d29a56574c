import pytest
from leaks import PHRASE

from abhi.crypto import header, schema2


@pytest.fixture(autouse=True)
def passphrase(monkeypatch, scratch_home):
    """The variable PHRASE holds the passphrase. Deriving keys is made cheap, which a file records."""
    monkeypatch.setenv("PHRASE", PHRASE)
    monkeypatch.setattr(header, "_MEMORY_KIB", 64)
    monkeypatch.setattr(schema2, "ITERATIONS", 1000)
