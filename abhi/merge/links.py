"""Edges between records that the two sides of a merge added apart, and that speak of the same thing."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from abhi import canonical
from abhi.model import line as lines
from abhi.model.face import Face, faces
from abhi.model.kinds import EDGES, NODES

_POSITIONS = ("decision", "preference")

Topics = dict[Hashable, list[Face]]


def links(left: tuple[list[bytes], list[bytes]], right: tuple[list[bytes], list[bytes]]) -> dict[str, bytes]:
    """New edge lines by id, given the node and edge lines that each side alone holds."""
    if not (left[0] and right[0]):
        return {}
    ours, theirs = _topics(*left), _topics(*right)
    found = {}
    for topic in ours.keys() & theirs.keys():
        for pair in _pairs(ours[topic], theirs[topic]):
            older, newer = sorted(pair, key=_age)
            relationship = "similar_to" if _plain(older.text) == _plain(newer.text) else "contradicts"
            id = canonical.derived_id("link", relationship, older.id, newer.id)
            fields = {"source_id": newer.id, "target_id": older.id, "relationship": relationship}
            found[id] = lines.fresh(newer.created, id, fields | {"metadata": {"origin": "merge"}})
    return found


def _topics(node_lines: list[bytes], edge_lines: list[bytes]) -> Topics:
    current = {
        face.id: face
        for line in node_lines
        for face in faces(NODES, line)[:1]
        if not face.fields.get("valid_to")  # a superseded node is no longer anybody's position
    }
    topics: Topics = defaultdict(list)
    for edge in (face for line in edge_lines if b'"updates"' in line for face in faces(EDGES, line)):
        source, target = edge.ends
        if edge.fields.get("relationship") == "updates" and source in current:
            topics["updates", target].append(current[source])
    for node in current.values():
        project, label = node.fields.get("project", ""), _plain(node.fields.get("label", ""))
        if statement := _plain(node.text):
            topics["statement", project, statement].append(node)
        if label and node.fields.get("node_type") in _POSITIONS:
            topics["position", project, label].append(node)
    return topics


def _pairs(ours: list[Face], theirs: list[Face]) -> Iterator[Iterable[Face]]:
    """Each node with the newest of the other side, so that a common label costs n + m edges, not n * m."""
    for nodes, others in ((ours, theirs), (theirs, ours)):
        newest = max(others, key=_age)
        yield from ((node, newest) for node in nodes)


def _age(node: Face) -> tuple[str, str]:
    return node.created, node.id


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".")
