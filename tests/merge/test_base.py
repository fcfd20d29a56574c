"""`--base`, on files as the reference writes them: rows with no versions."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st
from machines import REFERENCE

from abhi import memory
from benchmarks import abhi_v2

FIELDS = ("content", "label")
START = {id: {"content": "x", "label": "X", "project": project} for id, project in zip("abc", "ppq", strict=True)}
# Few values, so that a text often goes back to what it once was. None deletes the row.
EDIT = st.tuples(
    st.sampled_from("abc"), st.sampled_from([("content", v) for v in "xyz"] + [("label", v) for v in "XY"] + [None])
)
EDITS = st.lists(EDIT, max_size=3)
FEWER = settings(max_examples=settings().max_examples // 2)  # each example makes a database and several files


def edited(rows, edits):
    rows = dict(rows)
    for id, change in edits:
        if id in rows and change:
            rows[id] = rows[id] | dict([change])
        else:
            rows.pop(id, None)
    return rows


class FileMerger:
    def __init__(self, folder):
        self.folder, self.count = folder, 0
        self.workspace = memory.Workspace(folder / "memory.db", recalling=memory.Recalling(model=None))
        self.workspace.store.db.run("PRAGMA synchronous = OFF")

    def path(self):
        self.count += 1
        return self.folder / f"{self.count}.abhi"

    def file(self, rows, **manifest):
        nodes = [abhi_v2.node(id, **fields) for id, fields in rows.items()]
        abhi_v2.write(path := self.path(), {"nodes": nodes}, **manifest)
        return path

    def merge(self, left, right, base=None):
        memory.merge(self.workspace, left, right, base=base, output=(path := self.path()))
        return path

    def values(self, source=None):
        """The values that readers see of each row's fields, on all of its sides."""
        sides = {hit.id: [hit.id] for hit in memory.grep(self.workspace, "FIND nodes", source).hits}
        for conflict in memory.list_conflicts(self.workspace, source):
            sides[conflict.object_id] = [side.id for side in conflict.sides if side.id]
        nodes = {
            id: [memory.show_node(self.workspace, side, source).node for side in sides[id]]
            for id in START
            if id in sides
        }
        return {id: {name: {getattr(node, name) for node in found} for name in FIELDS} for id, found in nodes.items()}


@contextmanager
def scratch_merger():
    with tempfile.TemporaryDirectory() as folder, (merger := FileMerger(Path(folder))).workspace:
        yield merger


def three_way(base, left, right):
    """The merge table, for rows."""
    merged = {}
    for id, old in base.items():
        changed = [side.get(id) for side in (left, right) if side.get(id) != old]
        if alive := [row for row in changed or [old] if row]:
            merged[id] = {name: {row[name] for row in alive} - {old[name]} or {old[name]} for name in FIELDS}
    return merged


@FEWER
@given(EDITS, EDITS)
def test_a_merge_follows_the_table_whichever_side_is_first_and_however_often(ours, theirs):
    left, right = edited(START, ours), edited(START, theirs)
    with scratch_merger() as merger:
        base, one, two = map(merger.file, (START, left, right))
        merged = merger.merge(one, two, base)
        assert merger.values(merged) == three_way(START, left, right)
        assert merged.read_bytes() == merger.merge(two, one, base).read_bytes()
        for again in (
            merger.merge(merged, one, base),
            merger.merge(two, merged, base),
            merger.merge(merged, base, base),
        ):
            assert (
                memory.show(merger.workspace, again).content_hash == memory.show(merger.workspace, merged).content_hash
            )


@FEWER
@given(EDITS, EDITS)
def test_machines_that_pull_both_sides_in_either_order_reach_one_hash(ours, theirs):
    left, right = edited(START, ours), edited(START, theirs)
    with scratch_merger() as one, scratch_merger() as two:
        base, *files = map(one.file, (START, left, right))
        for merger, order in ((one, files), (two, files[::-1])):
            memory.pull(merger.workspace, base)
            for file in order * 2:
                memory.pull(merger.workspace, file, base=base)
            assert merger.values() == three_way(START, left, right)
        for merger, other in ((one, two), (two, one)):
            memory.commit(other.workspace, output=(path := other.path()))
            memory.pull(merger.workspace, path)
        assert memory.show(one.workspace).content_hash == memory.show(two.workspace).content_hash
        assert one.values() == three_way(START, left, right)


@FEWER
@given(st.lists(st.tuples(EDITS, st.booleans()), min_size=2, max_size=5))
@example([([], True), ([("a", ("content", "y"))], False), ([("a", ("label", "Y"))], False)])
def test_a_machine_follows_a_chain_of_bases_and_keeps_its_own_edits(steps):
    with scratch_merger() as merger:
        rows, previous = START, merger.file(START)
        memory.pull(merger.workspace, previous)
        for number, (edits, tag_here) in enumerate(steps):
            rows = edited(rows, [(id, change) for id, change in edits if change or id != "a"])
            # The reference notes the time of an edit.
            rows |= {
                id: rows[id] | {"updated_at": f"2026-02-0{number + 1}T00:00:00+00:00"} for id, _ in edits if id in rows
            }
            if tag_here:
                memory.edit(merger.workspace, "a", add_tags=[str(number)])
            latest = merger.file(rows)
            memory.pull(merger.workspace, latest, base=previous)
            assert memory.pull(merger.workspace, latest, base=previous).commit is None
            assert memory.pull(merger.workspace, previous).commit is None
            assert merger.values() == three_way(rows, rows, rows)
            assert memory.list_conflicts(merger.workspace) == []
            previous = latest
        tags = [str(number) for number, (_, tag_here) in enumerate(steps) if tag_here]
        assert memory.show_node(merger.workspace, "a").node.tags == tags


@FEWER
@given(st.lists(EDITS, min_size=2, max_size=2))  # a third step could repeat the first, byte for byte
def test_a_chain_of_bases_without_times_can_go_back_to_an_earlier_text(steps):
    with scratch_merger() as merger:
        rows = START
        ours = previous = merger.file(START)
        for edits in steps:
            rows = edited(rows, edits)
            latest = merger.file(rows)
            ours, previous = merger.merge(ours, latest, previous), latest
            assert merger.values(ours) == three_way(rows, rows, rows)


@FEWER
@given(EDITS, EDITS)
def test_a_scoped_file_deletes_only_inside_its_scope(ours, theirs):
    left, right = edited(START, ours), edited(START, [edit for edit in theirs if edit[0] != "c"])
    with scratch_merger() as merger:
        scoped = merger.file(
            {id: row for id, row in right.items() if row["project"] == "p"}, scope="project", project="p"
        )
        assert merger.values(merger.merge(merger.file(left), scoped, merger.file(START))) == three_way(
            START, left, right
        )


def test_a_file_since_an_unknown_date_deletes_nothing():
    with scratch_merger() as merger:
        base = merger.file(START)
        assert merger.values(merger.merge(base, merger.file({}, scope="since-date"), base)).keys() == START.keys()


def test_without_a_base_absence_means_nothing():
    with scratch_merger() as merger:
        assert merger.values(merger.merge(merger.file(START), merger.file({}))).keys() == START.keys()


def test_converted_files_merge_as_their_originals_do():
    left, right = edited(START, [("a", ("content", "y")), ("b", None)]), edited(START, [("a", ("label", "Y"))])
    with scratch_merger() as merger:
        files = [merger.file(rows) for rows in (left, right, START)]
        converted = [memory.convert(merger.workspace, file, output=merger.path()).output_path for file in files]
        assert merger.merge(*converted).read_bytes() == merger.merge(*files).read_bytes()


def edit_here(merger, rows, edits):
    """Make the edits in the working graph, and return the rows that it then reads as."""
    after = edited(rows, edits)
    for id in rows:
        if id not in after:
            memory.remove(merger.workspace, id)
        elif after[id] != rows[id]:
            memory.edit(merger.workspace, id, **after[id])
    return after


@FEWER
@given(EDITS, EDITS, EDITS)
@example([("a", ("content", "y"))], [("a", None)], [])
def test_work_comes_back_from_the_reference_which_drops_our_versions(earlier, ours, theirs):
    with scratch_merger() as merger:
        memory.pull(merger.workspace, merger.file(START))
        sent = edit_here(merger, START, earlier)
        memory.commit(merger.workspace, output=memory.Export(base := merger.path(), format="v2"))
        rows = {row["id"]: row for row in abhi_v2.read(base)[1]["nodes"]}
        rows = {id: {name: row[name] for name in (*FIELDS, "project", "updated_at")} for id, row in rows.items()}
        left, returned = edit_here(merger, sent, ours), merger.file(edited(rows, theirs))
        for _ in range(2):
            memory.pull(merger.workspace, returned, base=base)
            assert merger.values() == three_way(sent, left, edited(sent, theirs))


@FEWER
@given(EDITS, EDITS, EDITS)
def test_an_edit_made_between_two_links_of_a_chain_merges_by_the_table(first, ours, second):
    middle = edited(START, first)
    last = edited(middle, second)
    with scratch_merger() as merger:
        files = [merger.file(START), merger.file(middle)]
        later = {id: row | {"updated_at": "2026-03-01T00:00:00+00:00"} for id, row in last.items() if row != middle[id]}
        memory.pull(merger.workspace, files[0])
        memory.pull(merger.workspace, files[1], base=files[0])
        left = edit_here(merger, middle, ours)
        memory.pull(merger.workspace, merger.file(last | later), base=files[1])
        assert merger.values() == three_way(middle, left, last)


@FEWER
@given(st.lists(EDIT, min_size=1, max_size=2), st.lists(st.sampled_from("XYZ"), min_size=2, max_size=4))
def test_an_edit_here_outlasts_a_chain_of_edits_to_another_field(ours, labels):
    ours = [(id, ("content", "ours")) for id, _ in ours]
    with scratch_merger() as merger:
        memory.pull(merger.workspace, previous := merger.file(START))
        here = edit_here(merger, START, ours)
        for day, label in enumerate(labels, start=1):
            change = {"label": label, "updated_at": f"2026-02-0{day}T00:00:00+00:00"}
            memory.pull(
                merger.workspace,
                latest := merger.file({id: row | change for id, row in START.items()}),
                base=previous,
            )
            expected = {id: row | change for id, row in here.items()}
            assert merger.values() == three_way(expected, expected, expected)
            previous = latest


@FEWER
@given(EDITS, EDITS, EDITS)
def test_a_base_that_the_reference_wrote_of_our_own_nodes_merges_by_the_table(earlier, ours, theirs):
    with scratch_merger() as merger:
        memory.pull(merger.workspace, merger.file(START))
        sent = edit_here(merger, START, earlier)
        stamped = {
            id: row | {"updated_at": memory.show_node(merger.workspace, id).node.updated_at} for id, row in sent.items()
        }
        base, left = merger.file(stamped), edit_here(merger, sent, ours)
        later = {id: row | {"updated_at": "2099"} for id, row in edited(stamped, theirs).items() if row != stamped[id]}
        returned = merger.file(edited(stamped, theirs) | later)
        for _ in range(2):
            memory.pull(merger.workspace, returned, base=base)
            assert merger.values() == three_way(sent, left, edited(sent, theirs))


def test_a_pull_with_a_base_deletes_nothing_that_this_machine_never_had(laptop):
    laptop.run("pull", REFERENCE / "session-scope.abhi")
    laptop.run("pull", REFERENCE / "right.abhi", "--base", REFERENCE / "base.abhi")
    assert laptop.texts() == laptop.texts(REFERENCE / "right.abhi")


def test_a_pull_with_a_base_honours_the_deletions_of_a_file_that_was_pulled_without_one(laptop):
    left, right, base = (REFERENCE / f"{name}.abhi" for name in ("left", "right", "base"))
    laptop.run("pull", left)
    laptop.run("pull", right, "--base", base)
    laptop.run("merge", left, right, "--base", base, "-o", "merged.abhi")
    assert laptop.texts() == laptop.texts("merged.abhi")
