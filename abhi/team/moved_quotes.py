"""A node that moves to another project leaves its quotes behind, since other keys may read that project."""

from msgspec.structs import replace

from abhi.model import edits
from abhi.model import line as lines
from abhi.model.kinds import NODES, Fields
from abhi.model.record import new_stamp, supersede, unflatten, union
from abhi.snapshot.changes import Change, Changes
from abhi.store.protocol import Store
from abhi.views import quotes
from abhi.workspace.projects import names


def quotes_left_behind(store: Store, written: Changes) -> Changes:
    """Return the edits that take the quotes out of the nodes that were just moved. A rename moves nothing."""
    found = {}
    for id, (old, new) in written.get(NODES, {}).items():
        if not (old and new and any(sign in new for sign in quotes.IN_A_LINE)):
            continue
        before, after = _projects(old), _projects(new)
        if after <= before or after <= {names.current_name(store, name) for name in before}:
            continue
        if (line := _without_quotes(new)) != new:
            found[id] = Change(new, line)
    return {NODES: found}


def _projects(line: bytes) -> set[str]:
    return {fields.get("project", "") for fields in lines.parts(line).all_fields}


def _without_quotes(line: bytes) -> bytes:
    """Each live version is replaced on its own, so an open conflict keeps its sides."""
    record = result = lines.decode(line)
    for version in record.live:
        node, stamp = unflatten(version.cells), replace(version.stamp, id=new_stamp("").id)
        if (unquoted := _unquoted(node)) != node:
            cells = edits.rewritten(NODES, dict(version.cells), unquoted, stamp)
            result = union(result, supersede(replace(record, versions=(version,)), stamp, cells))
    return lines.encode(result)


def _unquoted(node: Fields) -> Fields:
    """Evidence still names its turn, which stays in the old project."""
    node = node | {"source_prompt": ""} if node.get("source_prompt") else dict(node)
    if evidence := node.get("evidence_records"):
        node["evidence_records"] = [
            one if str(one.get("source_text") or "") in node.get("content", "") else one | {"source_text": ""}
            for one in evidence
        ]
    return node
