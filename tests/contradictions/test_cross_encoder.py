import pytest
from tokenizers import Tokenizer

from abhi.contradictions.cross_encoder import CrossEncoder, load_cross_encoder
from abhi.contradictions.unigram import Unigram
from abhi.recall.hub import ModelUnavailableError

PAIR = ("The queue holds 1,000 jobs at most.", "The job queue is capped at 5,000.")


def test_texts_are_cut_as_the_models_own_tokenizer_cuts_them(cross_encoder_files):
    ours, theirs = Unigram(cross_encoder_files[0]), Tokenizer.from_file(str(cross_encoder_files[0]))
    for pair in (
        PAIR,
        ("Die Frist läuft: pnpm@9.1 🐝🦤", "Срок сдачи"),
        ("超时时间是30秒", "ᚠᚢᚦ reindexing"),
    ):
        assert ours.encode(*pair) == theirs.encode(*pair).ids


def test_a_pair_scores_the_same_among_others_and_a_long_one_is_left_out(cross_encoder_files):
    model = load_cross_encoder(*cross_encoder_files)
    found = model.log_odds([("word " * 60, "word " * 60), PAIR[::-1], PAIR])
    assert found.keys() == {1, 2}
    assert found[2] == pytest.approx(model.log_odds([PAIR])[0], abs=1e-3)


def test_a_file_that_was_cut_short_is_named(cross_encoder_files, tmp_path):
    tokenizer, weights = cross_encoder_files
    with weights.open("rb") as whole:
        (tmp_path / weights.name).write_bytes(whole.read(100_000))
    with pytest.raises(ModelUnavailableError, match=tmp_path.name):
        CrossEncoder(tokenizer, tmp_path / weights.name)
