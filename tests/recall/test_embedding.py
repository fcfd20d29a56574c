import subprocess
import sys

import numpy as np
import pytest

from abhi.recall.embedding import DEFAULT_MODEL, load_embedder, model_name
from abhi.recall.hub import ModelUnavailableError

TEXTS = ["We chose PostgreSQL.", "", "Où est la gare ?", "数据库迁移", "a long story about replication " * 200]


@pytest.fixture(scope="module")
def minilm():
    return load_embedder(threads=1)


@pytest.mark.parametrize("name", [DEFAULT_MODEL, "deterministic"])
def test_rows_are_float32_of_length_one_whatever_their_batch(name):
    embedder = load_embedder(name, threads=1)
    rows = embedder.embed(TEXTS)
    assert (embedder.model, rows.dtype, rows.shape) == (name, np.float32, (len(TEXTS), embedder.dim))
    assert np.allclose(np.linalg.norm(rows, axis=1), 1, atol=1e-5)
    assert np.allclose(rows, [embedder.embed([text])[0] for text in TEXTS], atol=1e-5)
    assert embedder.embed([]).shape == (0, embedder.dim)


def test_texts_close_in_meaning_have_close_vectors(minilm):
    cat, kitten, invoice = minilm.embed(["a cat sleeps", "the kitten is napping", "send the invoice"])
    assert cat @ kitten > cat @ invoice + 0.4


def test_the_default_model_has_one_name():
    assert model_name("sentence-transformers/all-minilm-l6-v2 ") == DEFAULT_MODEL
    assert model_name("intfloat/e5-small-v2") == "intfloat/e5-small-v2"


def test_a_missing_model_is_an_error_when_downloads_are_off(tmp_path):
    with pytest.raises(ModelUnavailableError, match="not downloaded"):
        load_embedder(cache=tmp_path, download=False)


def test_a_folder_without_the_model_is_named(tmp_path):
    with pytest.raises(ModelUnavailableError, match=tmp_path.name):
        load_embedder(folder=tmp_path)


def test_a_model_loads_from_a_folder(minilm):
    from huggingface_hub import scan_cache_dir

    repository = next(repo for repo in scan_cache_dir().repos if repo.repo_id == f"Xenova/{DEFAULT_MODEL}")
    embedder = load_embedder(folder=next(iter(repository.revisions)).snapshot_path, threads=1)
    assert np.allclose(embedder.embed(TEXTS[:1]), minilm.embed(TEXTS[:1]))


def test_a_cached_model_loads_without_the_hub_client(minilm):
    from huggingface_hub.constants import HF_HUB_CACHE

    script = (
        "import sys, pathlib; from abhi.recall.embedding import load_embedder;"
        "assert 'numpy' not in sys.modules;"
        "load_embedder(cache=pathlib.Path(sys.argv[1]), download=False).embed(['x']);"
        "print('huggingface_hub' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, HF_HUB_CACHE], text=True).strip() == "False"


def test_another_model_names_the_extra_that_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ModelUnavailableError, match="needs sentence-transformers"):
        load_embedder("intfloat/e5-small-v2")


def test_onnx_agrees_with_sentence_transformers(minilm):
    pytest.importorskip("sentence_transformers")
    from abhi.recall.embedding import SentenceTransformerEmbedder

    other = SentenceTransformerEmbedder(f"sentence-transformers/{DEFAULT_MODEL}", None, None, download=True)
    assert (other.embed(TEXTS) * minilm.embed(TEXTS)).sum(axis=1).min() > 0.9999
