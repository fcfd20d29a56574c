import pytest


@pytest.fixture(autouse=True)
def passphrase(cheap_passphrase):
    """Every test in this folder may encrypt."""
