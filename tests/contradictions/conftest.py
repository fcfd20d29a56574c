import pytest

from abhi.recall.embedding import DEFAULT_MODEL
from abhi.recall.loader import Loader


@pytest.fixture(scope="package")
def loader():
    """The real model, loaded once."""
    loaded = Loader(DEFAULT_MODEL, None, None, download=True)
    assert loaded.wait(), loaded.error
    return loaded
