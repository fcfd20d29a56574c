"""The reference's vault gives no edge its id, so its database or backup brings each edge a second time."""

from collections import defaultdict

from abhi import canonical
from abhi.model.face import Face, faces
from abhi.model.kinds import EDGES
from abhi.verbs.draft import Draft


def drop_repeated_links(draft: Draft) -> None:
    """Delete each bare edge that a note's link made, if an edge with an id of its own says the same."""
    alike: dict[tuple[str, str, str], list[Face]] = defaultdict(list)
    for line in draft.graph.all_lines(EDGES):
        for edge in faces(EDGES, line):
            alike[edge.row()["relationship"], *edge.ends].append(edge)
    for link, edges in alike.items():
        for edge in edges if len(edges) > 1 else ():
            is_bare = not edge.conflict and edge.fields.keys() <= {"source_id", "target_id", "relationship"}
            if is_bare and edge.id == canonical.derived_id("link", *link):
                draft.delete(edge)
