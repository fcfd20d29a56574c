"""Whole outputs, on memory with fixed ids and times."""

import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest
from machines import REFERENCE

from benchmarks.abhi_v2 import edge, node, write


def assert_prints(outcome, expected):
    assert outcome.out.replace(f"{Path.cwd()}{Path('/')}", "") == dedent(expected).lstrip("\n")


@pytest.fixture(autouse=True)
def files(scratch_home):
    def memory(name, database, *others):
        nodes = [node("db", database, label="Database", node_type="decision", project="shop", tags=["sql"]), *others]
        edges = [edge("needs", "db", "peak", "depends_on")] if peak in others else []
        write(Path(f"{name}.abhi"), {"nodes": nodes, "edges": edges})

    peak = node("peak", "The peak is 40 orders a second.", label="Peak load", project="shop")
    memory("base", "Orders live in MySQL.", peak)
    memory("left", "Orders live in PostgreSQL.", peak, node("refunds", "Two approvers.\nAlways.", label="Refunds"))
    memory("right", "Orders live in SQLite.")


def test_diff(laptop):
    assert_prints(
        laptop.run("diff", "left.abhi", "right.abhi", "--exit-code", code=1),
        """
        ~ decision db  Database  [shop]
        -     Orders live in PostgreSQL.
        +     Orders live in SQLite.
        ~     [-PostgreSQL-]{+SQLite+}
        - fact peak  Peak load  [shop]
        -     The peak is 40 orders a second.
        - fact refunds  Refunds
        -     Two approvers.
        -     Always.
        - edge needs  "Database" --depends_on--> "Peak load"
        """,
    )
    assert_prints(
        laptop.run("diff", "right.abhi", "left.abhi", "--stat"),
        """
        nodes           2 added, 1 modified
        edges           1 added
        """,
    )
    assert laptop.run("diff", "base.abhi", "base.abhi", "--exit-code").out == ""


def test_diff_in_colour_marks_only_the_changed_words(laptop):
    out = subprocess.check_output(
        [sys.executable, "-m", "waggle_cli", "diff", "base.abhi", "left.abhi", "--color=always"]
    )
    assert re.findall(rb"\x1b\[(3\d);7m(.*?)\x1b", out) == [(b"31", b"MySQL"), (b"32", b"PostgreSQL")]


def test_diff_shows_uncommitted_work_and_the_edges_that_a_deletion_hides(laptop):
    laptop.run("pull", "base.abhi")
    laptop.run("edit", "db", "--label", "Order database", "--tag", "prod", "--untag", "sql")
    laptop.run("rm", "peak")
    assert_prints(
        laptop.run("diff"),
        """
        ~ decision db  Order database  [shop]
        -     label: Database
        +     label: Order database
        -     tags: sql
        +     tags: prod
        - fact peak  Peak load  [shop]
        -     The peak is 40 orders a second.
        - edge needs  "Order database" --depends_on--> "Peak load"
        """,
    )


def test_merge_conflicts_and_resolve(laptop):
    merging = ("merge", "left.abhi", "right.abhi", "--base", "base.abhi", "-o", "merged.abhi", "--fail-on-conflict")
    assert_prints(
        laptop.run(*merging, code=1),
        """
        Wrote merged.abhi (schema 3): 3 nodes, 1 edge, 0 conversation turns
          projects  (none), shop
          hash      sha256:65f492a67c31e5d4d8598b8f8cd3c2ceee83bb90eb99c3be1d775a6dd3844932
        1 conflict, with both sides kept; `waggle conflicts merged.abhi` shows them:
          a98cb3e0  Database
        """,
    )
    assert_prints(
        laptop.run("show", "merged.abhi"),
        """
        merged.abhi (schema 3)
        hash       sha256:65f492a67c31e5d4d8598b8f8cd3c2ceee83bb90eb99c3be1d775a6dd3844932
        nodes      3  (2 decision, 1 fact)
        edges      1  (1 contradicts)
        turns      0
        vectors    0
        projects   (none), shop
        conflicts  1 open
        """,
    )
    assert_prints(
        laptop.run("fsck", "merged.abhi"),
        """
        merged.abhi: ok, 3 nodes, 1 edge, 0 conversation turns
        """,
    )
    assert_prints(
        laptop.run("pull", "merged.abhi"),
        """
        Pulled merged.abhi: 3 nodes created, 1 edge created
        1 conflict, with both sides kept; `waggle conflicts` shows both sides:
          a98cb3e0  Database
        """,
    )
    assert_prints(
        laptop.run("conflicts"),
        """
        conflict a98cb3e0  Database: both sides changed content
          db
              Orders live in PostgreSQL.
          056fc3c2
              Orders live in SQLite.

        Settle one with `waggle resolve ID --keep NODE | --text TEXT | --both`.
        """,
    )
    assert_prints(
        laptop.run("resolve", "db", "--keep", "db"),
        """
        Resolved a98cb3e0: kept db
          the other text stays as superseded node 917d37e6
        """,
    )
    assert laptop.run("conflicts").out == "No open conflicts.\n"


def test_a_conflict_does_not_repeat_labels_that_are_only_its_texts(laptop, desktop):
    id = laptop.add("x")
    laptop.run("commit", "-o", "x.abhi")
    desktop.run("pull", "x.abhi")
    desktop.run("edit", id, "z")
    desktop.run("commit", "-o", "z.abhi")
    laptop.run("edit", id, "y")
    laptop.run("pull", "z.abhi")
    title, _, first, _, second, *_ = laptop.run("conflicts").out.splitlines()
    assert (title.partition(": ")[2], first.strip(), second.strip()) == ("both sides changed content", "z", "y")


def test_show_of_one_node(laptop):
    assert_prints(
        laptop.run("show", "base.abhi", "--node", "d"),
        """
        db  decision  Database  [shop]
            Orders live in MySQL.
        id         db
        tags       sql
        created    2026-01-05 09:00 UTC
        edge       needs  "Database" --depends_on--> "Peak load"
        """,
    )


def test_grep(laptop):
    assert_prints(
        laptop.run("grep", "-i", r"\w*sql\b|^always", "base.abhi", "left.abhi"),
        """
        base.abhi:db  Database: Orders live in MySQL.
        base.abhi:db  Database (tag): sql
        left.abhi:db  Database: Orders live in PostgreSQL.
        left.abhi:db  Database (tag): sql
        left.abhi:refunds  Refunds: Always.
        """,
    )
    assert laptop.run("grep", "-c", "ders", "base.abhi").out == "2\n"
    assert laptop.run("grep", "-F", "My.QL", "base.abhi", code=1).out == ""
    assert laptop.run("grep", "shop", "base.abhi", code=1).out == ""


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ('"a\\\\b"', 'say "a\\b"'),
        ("colou?r", "color"),
        ("ab{0}c", "ac"),
        ("(?i)ÉCOLE", "école"),
        ("\t", "a\tb"),
        ("^two$", "one\ntwo"),
        ("find nodes", "How to find nodes quickly"),
    ],
)
def test_grep_matches_text_and_not_its_encoding(laptop, pattern, text):
    wanted, _ = laptop.add(text, "--label", "L"), laptop.add("something else", "--label", "L")
    assert laptop.json("grep", pattern)["node_ids"] == [wanted]


@pytest.mark.parametrize("command", ["show", "show --node", "diff", "grep", "conflicts", "pull", "fsck", "stats", "rm"])
def test_memory_text_cannot_drive_the_terminal(laptop, command):
    evil = "\x1b]0;title\x07\x1bc\x9b2J\r\u202e"
    fields = dict.fromkeys(("label", "node_type", "project", "session_id", "created_at", "valid_to"), evil)
    fields |= {"tags": [evil], "metadata": {evil: evil}, "evidence_records": [{"source_text": evil}]}
    nodes = [node(f"a{evil}", f"one {evil}", **fields), node(f"a{evil}", f"two {evil}", **fields), node("b", "b")]
    edges = [edge(f"e{evil}", "b", f"a{evil}", evil), edge(f"f{evil}", "b", "missing")]
    write(Path("evil.abhi"), {"nodes": nodes, "edges": edges})
    pulled = laptop.run("pull", "evil.abhi")
    arguments = {"show --node": [f"a{evil}"], "rm": [f"a{evil}"], "diff": ["base.abhi"], "grep": ["title"]}
    outcome = pulled if command == "pull" else laptop.run(*command.split(), *arguments.get(command, []), code=None)
    assert "\\x1b" in outcome.out
    assert not set(outcome.out + outcome.err) & set("\x1b\x07\x9b\r\u202e")


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("shwo", "error: there is no command called 'shwo'\nhint: did you mean `waggle show`?\n"),
        ("rm nobody", "error: there is no node or edge with the id 'nobody'\nhint: `waggle grep TEXT` finds ids\n"),
        ("query --input base.abhi", "error: there is nothing to search for\nhint: give --query-text TEXT\n"),
    ],
)
def test_an_error_is_one_line_and_a_hint(laptop, command, error):
    assert laptop.run(*command.split(), code=2)[1:] == ("", error)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("validate --input base.abhi", "fsck base.abhi"),
        ("inspect --input=base.abhi", "show base.abhi"),
        ("diff --file-b left.abhi --file-a base.abhi", "diff base.abhi left.abhi"),
        ("diff --file-a base.abhi left.abhi", "diff base.abhi left.abhi"),
        ("query --input base.abhi --query-text mysql", "grep -i mysql base.abhi"),
        ("grep --query-text -x|MySQL --input base.abhi", "grep MySQL base.abhi"),
        ("load-chunks --input=base.abhi --query-text Peak", "grep -i peak base.abhi"),
        ("import --input base.abhi --read-only --namespace n --dry-run", "pull base.abhi --dry-run"),
        ("pull base.abhi --merge-strategy branch --no-open-browser --dry-run", "pull base.abhi --dry-run"),
        (
            "merge --right right.abhi --left left.abhi --base base.abhi --output m --merge-strategy prefer_left",
            "merge left.abhi right.abhi --base base.abhi -o m --merge-strategy prefer_left",
        ),
    ],
)
def test_a_spelling_of_the_reference_does_what_ours_does(laptop, theirs, ours):
    assert laptop.run(*theirs.split()).out == laptop.run(*ours.split()).out != ""


def test_the_references_queries_and_export_work(laptop):
    query = "find nodes where type='Decision' and content contains 'mysql'"
    assert laptop.json("query", "--input", "base.abhi", "--query-text", query)["node_ids"] == ["db"]
    assert laptop.run("load-chunks", "--input=base.abhi").out == laptop.run("grep", "FIND nodes", "base.abhi").out
    laptop.run("import", REFERENCE / "plain.abhi", "--merge-strategy", "skip-existing")
    exported = laptop.json("export", "--scope", "project", "--project", "tidepool", "--no-include-embeddings")
    assert Path(exported["output_path"]).parent == laptop.folder / "exports"
    assert laptop.json("show", exported["output_path"])["projects"] == ["tidepool"]
    assert not re.search(r"^ +(validate|inspect|load-chunks) ", laptop.run("--help").out, re.MULTILINE)


def test_show_loads_nothing_heavy_and_makes_no_database(laptop, scratch_home):
    laptop.run("convert", REFERENCE / "plain.abhi", "-o", "new.abhi")
    script = "import sys; from waggle_cli.main import run; assert not run(['show', 'new.abhi']); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "abhi.verbs.read.show" in loaded
    assert not loaded & {"apsw", "cryptography", "mcp", "numpy", "onnxruntime", "pathspec", "rich", "backports"}
    assert list(scratch_home.iterdir()) == []


def test_the_demo_shows_a_contradiction_and_leaves_memory_alone(laptop):
    before = sorted(Path().iterdir())
    out = laptop.run("demo").out
    conflict = out.partition("$ waggle conflicts\n")[2].partition("Settle one")[0]
    assert all(text in conflict for text in ("both sides changed content", "PostgreSQL", "SQLite"))
    assert sorted(Path().iterdir()) == before


def test_show_takes_the_id_that_grep_prints_once_for_a_node_without_a_label_of_its_own(laptop):
    laptop.add("We use Redis for caching.")
    (hit,) = laptop.run("grep", "Redis").out.splitlines()
    assert "    We use Redis for caching.\n" in laptop.run("show", hit.split()[0]).out


def test_a_group_without_its_command_prints_its_help(laptop):
    outcome = laptop.run("key", code=None)
    assert "\nCommands:\n" in outcome.out + outcome.err
