import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
import search_store
from hypothesis import given, settings
from hypothesis import strategies as st
from search_store import Store

from abhi.recall.cues import describe_node
from abhi.recall.embedding import load_embedder
from abhi.recall.index import Scope
from abhi.recall.search import search
from abhi.store import index_writer

HASH = load_embedder("deterministic")
TEXTS = {
    "Le café est fermé": ["cafe", "FERME", "cafe\u0301"],
    "Die Strasse in Lodz": ["straße", "Łódź"],
    "我们决定使用数据库迁移，我的猫很好": ["数据库", "猫", "迁移是什么"],
    "東京でReactのサーバーを再起動": ["サーバー", "react", "ｻｰﾊﾞｰ"],
    "데이터베이스를 선택했다": ["데이터베이스"],
    "เราเลือกฐานข้อมูลใหม่": ["ฐานข้อมูล"],
    "हमने किताब खरीदी": ["किताब"],
    "Выбрали новую ёлку": ["елка", "новый"],
    "قَرَأْتُ الكِتَابَ": ["كتاب"],
    "שָׁלוֹם": ["שלום"],
    "Edit setup.cfg, then getUserName": ["setup.cfg", "user name", "getusername"],
    "Written in C++": ["C++"],
    "Written in C#": ["c#"],
    "She bought tickets 🚀": ["buy", "ticket", "🚀"],
    "do NOT merge": ["NOT", '"merge', "merge:*"],
}


@pytest.fixture
def store():
    return Store()


@pytest.fixture(scope="module")
def library():
    store = Store()
    for text in TEXTS:
        store.node(text, text)
    store.embed(HASH)
    return store


@pytest.mark.parametrize(("text", "query"), [(text, query) for text, queries in TEXTS.items() for query in queries])
def test_keywords_work_in_every_script(library, query, text):
    assert library.nodes(query)[0] == text


@settings(derandomize=True, max_examples=150, database=None, deadline=None)
@given(st.text() | st.lists(st.sampled_from([*"\"'*:^()-+#§¶\0\ud800 ", "NEAR", "AND", "a"])).map("".join))
def test_any_query_is_plain_text(library, query):
    assert set(library.nodes(query, embedder=HASH)) <= set(TEXTS)


def test_labels_and_tags_are_searched(store):
    store.node("a", "text", label="Billing", tags=["europe"])
    assert store.nodes("billing") == store.nodes("europe") == ["a"]


@pytest.mark.parametrize("embedder", [None, HASH])
@pytest.mark.parametrize("column", ["project", "agent_id", "session_id"])
def test_a_scope_shows_only_its_own_records_however_few(store, column, embedder):
    store.node("mine", "deploy with care", **{column: "shop"})
    store.turn("said", "deploy with care", **{column: "shop"})
    for number in range(400):
        store.node(f"n{number}", "deploy today", **{column: "Shop"})
    store.turn("other", "deploy today", **{column: "Shop"})
    store.embed(HASH)
    scope = {"projects": ("shop", "none")} if column == "project" else {column: "shop"}
    results = store.search("deploy today", scope, embedder=embedder, now=datetime(2026, 1, 5, tzinfo=UTC))
    assert [hit.id for hit in results.nodes + results.turns] == ["mine", "said"]


@pytest.mark.parametrize("embedder", [None, HASH])
def test_as_of_shows_what_held_then(store, embedder):
    store.node("old", "db is MySQL", valid_from="2020-01-01T00:00:00Z", valid_to="2022-01-01T00:00:00Z")
    store.node("new", "db is PostgreSQL", valid_from="2022-01-01T00:00:00+00:00")
    store.embed(HASH)

    def found(**scope):
        return sorted(store.nodes("db", scope, embedder=embedder))

    assert found() == found(as_of=datetime(2022, 1, 1, tzinfo=UTC)) == ["new"]
    assert found(as_of=datetime(2021, 1, 1, tzinfo=UTC)) == ["old"]
    assert found(include_invalidated=True) == ["new", "old"]


def test_invalidated_records_do_not_crowd_out_a_valid_one(store):
    store.node("valid", "the price")
    for number in range(700):
        store.node(f"n{number}", "the price of tea", valid_to="2026-02-01T00:00:00Z")
    assert store.nodes("price of tea") == ["valid"]


def test_an_edit_replaces_the_old_text(store):
    store.node("a", "apples")
    assert store.nodes("apples") == ["a"]
    store.node("a", "pears")
    assert (store.nodes("apples"), store.nodes("pears")) == ([], ["a"])


def test_a_deleted_record_is_hidden_before_the_index_catches_up(store):
    store.node("a", "apples")
    store.catch_up()
    store.delete("node", "a")
    assert search(store.index, "apples").nodes == []


def test_a_record_deleted_while_its_text_is_cut_is_not_indexed(store, monkeypatch):
    store.node("a", "apples")

    def deleting(fields):
        store.delete("node", "a")
        return describe_node(fields)

    monkeypatch.setattr(index_writer, "describe_node", deleting)
    store.catch_up()
    assert store.index.size("node", Scope()) == 0


def test_vectors_may_arrive_late_and_leave(store):
    store.node("a", "apples")
    store.catch_up()
    vector = HASH.embed(["pears"])[0]
    store.vector(HASH.model, "apples", vector)
    assert store.nodes("pears", embedder=HASH) == ["a"]
    store.db.run("DELETE FROM vector")
    store.catch_up()
    assert store.index.nearest("node", Scope(), HASH.model, vector, 5) == []


def test_a_vector_of_the_wrong_size_or_an_odd_time_stops_nothing(store):
    store.node("a", "apples", created_at="sometime")
    store.vector(HASH.model, "apples", HASH.embed(["apples"])[0][:10])
    assert store.nodes("apples", embedder=HASH) == ["a"]


def test_catching_up_can_stop_early_and_go_on(store):
    with store.writing():
        for number in range(1_500):
            store.node(f"n{number}", "text")
    assert not store.catch_up(seconds=0)
    assert store.catch_up()
    assert store.index.size("node", Scope()) == 1_500


def test_a_current_index_is_searched_while_another_process_writes(tmp_path):
    store, writer = Store(tmp_path / "db"), Store(tmp_path / "db")
    store.node("a", "apples")
    store.catch_up()
    store.db.connection.set_busy_timeout(0)
    with writer.writing():
        assert store.nodes("apples", embedder=HASH) == ["a"]


@pytest.mark.parametrize("others", [0, 300])
def test_erased_text_is_gone_from_the_files(tmp_path, others):
    store = Store(tmp_path / "db")
    store.node("secret", "the code is xq7zebra9")
    store.turn("secret", "xq7zebra9: hello")
    for number in range(others):
        store.node(f"n{number}", f"the code is {number}")
    store.embed(HASH)
    store.catch_up()
    store.delete("node", "secret")
    store.delete("turn", "secret")
    store.real.graph.forget_pending()

    def stored():
        store.db.run("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
        return b"".join(path.read_bytes() for path in tmp_path.iterdir())

    assert b"zebra9" in stored()
    index_writer.erase_deleted(store.db)
    assert b"zebra9" not in stored()
    assert len(store.nodes("code", max_nodes=500)) == others


WRITER = """
import sys
sys.path[:0] = sys.argv[3:]
from search_store import Store
store, me = Store(sys.argv[1]), sys.argv[2]
for number in range(25):
    store.node(f"{me}-{number}", "draft")
    store.node("shared", f"by {me}")
    store.search("draft")
    store.node(f"{me}-{number}", f"final w{me}n{number}")
    assert store.nodes(f"w{me}n{number}") == [f"{me}-{number}"]
"""


def test_eight_processes_write_and_search_at_once(tmp_path):
    store = Store(tmp_path / "db")
    tests = Path(search_store.__file__).parent
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, tmp_path / "db", str(number), tests, tests.parent])
        for number in range(8)
    ]
    assert [writer.wait() for writer in writers] == [0] * 8
    assert len(store.nodes("final", max_nodes=500)) == 200
    assert store.index.size("node", Scope()) == 201
    assert store.real.damage() == []


def test_keeping_the_index_current_needs_no_numpy():
    script = "import sys, abhi.verbs.remember.remember; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_without_sqlite_vec_the_nearest_are_the_same(library, monkeypatch):
    def nearest():
        return library.index.nearest("node", Scope(), HASH.model, HASH.embed(["Le café est ouvert"])[0], len(TEXTS))

    library.catch_up()
    expected = nearest()
    monkeypatch.setattr("abhi.store.search.find_spec", lambda name: None)
    assert nearest() == expected != sorted(expected)
