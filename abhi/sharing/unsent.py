"""Counting what a push holds back. A record that the remote has already, as it is here, is not held back."""

from collections import Counter

from msgspec.structs import replace

from abhi.merge.snapshots import RecordMerges
from abhi.model import schema
from abhi.model.kinds import NODES, TEXT_FIELD
from abhi.model.visible import visible_records
from abhi.remote import wire
from abhi.sharing.options import HeldBack
from abhi.snapshot.summary import View
from abhi.store.protocol import Store
from abhi.views import view_rule


def count_unsent(
    store: Store, view: View, left_out: HeldBack, entries: RecordMerges
) -> tuple[HeldBack, dict[str, int]]:
    """Return what the remote lacks of `left_out`, and how many nodes it lacks of each project that is not chosen.

    `entries` are those of a merge, with the remote on the left and this machine's share on the right.
    """
    if not view.for_others:
        return left_out, {}
    reasons, projects = Counter[str](), Counter[str]()
    for kind in TEXT_FIELD:
        theirs = {id: entry.left for id, entry in entries[kind].items() if entry.left and not entry.right}
        for id, line in store.graph.lines(kind, theirs).items():
            if line == theirs[id] and (shown := visible_records(kind, line)):
                reasons[view_rule.verdicts(view, kind, schema.decode(kind, line, "a record")[0])[0]] += 1
                projects.update(record.row()["project"] for record in shown if record.kind == NODES)
    lacking = replace(
        left_out,
        unreviewed=max(left_out.unreviewed - reasons["unreviewed"], 0),
        turns=max(left_out.turns - reasons["turn"], 0),
        notes_of_work=max(left_out.notes_of_work - reasons["work"], 0),
    )
    if not isinstance(view, wire.ProjectsView):
        return lacking, {}
    unchosen = Counter(store.graph.tally(NODES, "project")) - projects
    return lacking, {name: count for name, count in sorted(unchosen.items()) if name not in view.names}
