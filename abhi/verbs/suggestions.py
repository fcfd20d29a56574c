"""Pairs of nodes that perhaps contradict each other. A suggestion hides nothing, and stays on this machine.

It has the id of the conflict that it would become, so `resolve` settles it like one.
"""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from abhi.errors import NotFoundError, WaggleError
from abhi.merge.links import link
from abhi.model import review
from abhi.model.face import Face
from abhi.model.graph import Node, present
from abhi.model.kinds import EDGES
from abhi.recall.index import Scope
from abhi.store.protocol import Store
from abhi.verbs.arriving import arrive, settled
from abhi.verbs.catching_up import find_contradictions
from abhi.verbs.draft import Draft, editing
from abhi.verbs.standing import Standing, is_fragment
from abhi.verbs.workspace import Patience, Workspace

_AT_ONCE = Patience(index=0, model=0, vectors=0)
_NOT_STATEMENTS = (review.WORK, "question", "entity")
_DECIDING = ("updates", "contradicts", "depends_on", "derived_from")  # edges that say how two nodes stand


class Suggestion(Struct, frozen=True):
    id: str
    earlier: Node
    later: Node
    reason: str


class Rival(Struct, frozen=True, omit_defaults=True):
    """A node that disagrees, or may disagree, with another."""

    node_id: str
    content: str
    reason: str
    edge_id: str = ""  # what to give `resolve`


class Rivals(Struct, frozen=True):
    replaces: list[Rival] = []
    contradicts: list[Rival] = []
    may_contradict: list[Rival] = []


def is_judged(node: Face, standing: Standing) -> bool:
    """Whether a node is a statement that holds now."""
    if node.fields.get("node_type") in _NOT_STATEMENTS or node.conflict or is_fragment(node):
        return False
    return node.has_begun() and standing.is_current(node)


def linked_pairs(store: Store, ids: Iterable[str]) -> dict[frozenset[str], set[str]]:
    """For each pair with one of these nodes, the ids of the edges that say how the two stand."""
    found = defaultdict(set)
    for tie in store.listing.ties(ids, _DECIDING):
        found[frozenset((tie.source_id, tie.target_id))].add(tie.id)
    return found


def list_suggestions(workspace: Workspace, project: str = "") -> list[Suggestion]:
    """The open suggestions of one project or of all, the oldest first."""
    from abhi.contradictions.reasons import explain

    find_contradictions(workspace)
    with workspace.store.reading():
        pairs = sorted(_open(workspace.store).items(), key=lambda entry: (entry[1][1].created, entry[0]))
    return [
        Suggestion(id, present(Node, earlier), present(Node, later), explain(earlier.text, later.text))
        for id, (earlier, later) in pairs
        if project in ("", later.fields.get("project"))
    ]


def confirm_suggestion(workspace: Workspace, id: str) -> str:
    """Make a suggestion an open conflict, and return its id."""
    with editing(workspace, "confirm") as draft:
        return _must_open(draft, id)


def dismiss_suggestion(workspace: Workspace, id: str) -> str:
    """Record that both nodes hold, so that no machine raises the pair again. Returns the suggestion's id."""
    from abhi.verbs.resolving import settle

    with editing(workspace, "dismiss") as draft:
        return settle(draft, _must_open(draft, id), both=True).id


def open_as_conflict(draft: Draft, prefix: str) -> str | None:
    """Write the edge of the suggestion whose id starts with `prefix`, if there is one, and return its id."""
    found = {id: pair for id, pair in _open(draft.store).items() if prefix and id.startswith(prefix.lower())}
    if len(found) > 1:
        raise WaggleError(f"{prefix} names {len(found)} suggestions", "give more of the id")
    for pair in found.values():
        arrive(draft, EDGES, dict([link("contradicts", pair)]))
    return next(iter(found), None)


def rivals_of(workspace: Workspace, node_id: str) -> Rivals:
    """What a node that was just stored replaces, contradicts or may contradict. It never waits for the model."""
    if not workspace.judges or workspace.model.embedder is None:
        return Rivals()
    from abhi.contradictions.reasons import explain

    find_contradictions(workspace, _AT_ONCE)
    with workspace.store.reading():
        standing = Standing(workspace.store, Scope())
        for node in standing.faces([node_id]):
            doubted = _open(workspace.store, node_id).items()
            groups = (
                [("", other) for other in standing.predecessors(node)],
                standing.disputes(node).items(),
                [(id, other) for id, pair in doubted for other in pair if other.id != node_id],
            )
            return Rivals(
                *([Rival(one.id, one.text, explain(one.text, node.text), id) for id, one in group] for group in groups)
            )
    return Rivals()


def _must_open(draft: Draft, prefix: str) -> str:
    if id := open_as_conflict(draft, prefix):
        return id
    raise NotFoundError(f"there is no suggestion with the id {prefix!r}", "`waggle conflicts --suggested` lists them")


def _open(store: Store, node_id: str = "") -> dict[str, tuple[Face, Face]]:
    """The suggestions that nobody has settled, and whose nodes both still hold."""
    standing, stored = Standing(store, Scope()), store.judging.suggestions(node_id)
    ends = standing.faces(id for one in stored for id in (one.earlier, one.later))
    nodes = {node.id: node for node in ends if is_judged(node, standing)}
    linked, closed = linked_pairs(store, nodes), settled(store, EDGES, (one.id for one in stored))
    return {
        id: (nodes[earlier], nodes[later])
        for id, earlier, later in stored
        if earlier in nodes and later in nodes and id not in closed and frozenset((earlier, later)) not in linked
    }
