import pytest

from abhi.recall.extraction import Candidate, Revision, Statement, extract, find_revisions


def revisions(content, *memories, kind="fact"):
    statement = Statement(kind, content, "user_message", 0, len(content))
    candidates = [Candidate(memory, memory) for memory in memories]
    return [revision.relationship for revision in find_revisions(statement, candidates)]


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ("Let's use pnpm instead of npm", "We use npm"),
        ("we're migrating from mysql to postgres", "We use MySQL for orders"),
        ("Replace Moment with Luxon", "Let's use Moment."),
        ("Let's use Deno instead of Bun", "Let's use Bun instead of Node"),
        ("the port is 9090, not 8080", "The port is 8080"),
        ("actually the timeout is 60 seconds", "The timeout is 30 seconds."),
        ("Actually let's use Vite for builds", "We use Webpack for builds"),
        ("Use Google Meet instead of Zoom", "We use Zoom for calls"),
        ("I live in Porto now", "I live in Lisbon"),
        ("Wir nehmen Vite statt Webpack", "Wir nutzen Webpack"),
        ("预算现在是80万", "预算是50万"),
    ],
)
def test_a_correction_updates(new, old):
    assert revisions(new, old) == ["updates"]


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ("Don't squash commits", "Always squash commits"),
        ("We no longer use Sentry", "We use Sentry for errors"),
        ("I prefer Go over Rust", "I prefer Rust over Go"),
        ("Tracing is disabled", "Tracing is enabled"),
        ("Je ne mange pas de viande", "Je mange de la viande"),
        ("The timeout is 60 seconds", "The timeout is 30 seconds"),
    ],
)
def test_a_reversal_or_an_unmarked_change_contradicts(new, old):
    assert revisions(new, old) == ["contradicts"]


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ("We now support French", "We support German"),
        ("Actually the office is quiet", "The office is small"),
        ("Bob lives in Rome now", "Eve lives in Rome"),
        ("Node 2 is down now", "Node 1 is down"),
        ("Use Memcached instead of Redis for sessions", "We use Redis for locks"),
        ("Use Memcached instead of Redis for sessions", "We use Redis"),
        ("Let's use Yarn instead of npm", "Maria uses npm"),
        ("Let's use Yarn instead of npm", "We use npm and Docker"),
        ("Let's use Yarn instead of npm", "npm is too slow"),
        ("Let's use Yarn instead of npm", "We use Yarn, not npm"),
        ("Let's use Yarn instead of npm", "Don't use npm"),
        ("Let's not use Yarn instead of npm", "We use npm"),
        ("We don't use Redis for locks", "We use Redis for sessions"),
        ("We use Go and Rust", "We use Rust and Go"),
        ("The team moved to Slack", "The team is in Berlin"),
        ("Actually the trial ends in June", "The trial starts in May"),
        ("Use Valkey instead of Redis in staging", "We use Redis for locks"),
        ("I moved to Rome", "I went to Paris"),
        ("We're switching to Vite", "We use Postgres"),
        ("Correction: my sister is 30", "My brother is 30"),
        ("The rent is now 900", "The rent was 800"),
    ],
)
def test_a_memory_that_may_still_be_true_is_left_alone(new, old):
    assert revisions(new, old) == []


def test_a_correction_that_fits_two_memories_hides_neither():
    assert revisions("Use Valkey instead of Redis", "We use Redis for locks", "We use Redis for jobs") == [
        "contradicts",
        "contradicts",
    ]


def test_a_question_revises_nothing():
    assert revisions("undecided on pnpm instead of npm", "We use npm", kind="question") == []


def test_the_mark_of_a_correction_may_be_the_sentence_before():
    (statement,) = extract("Scratch that. We'll keep backups in Dublin.").statements
    assert find_revisions(statement, [Candidate("old", "We'll keep backups in Paris")]) == [Revision("old", "updates")]
