import pytest

from abhi.recall.embedding import DEFAULT_MODEL
from abhi.recall.hub import CROSS_ENCODER
from abhi.recall.loader import Loader


@pytest.fixture(scope="package")
def cross_encoder_files():
    return CROSS_ENCODER.files(None, download=True)


@pytest.fixture(scope="package")
def loader(cross_encoder_files):
    """The real model, loaded once. The cross-encoder is in the cache too."""
    loaded = Loader(DEFAULT_MODEL, None, None, download=True)
    assert loaded.wait(), loaded.error
    return loaded
