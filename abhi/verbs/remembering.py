"""remember: storing a statement unless memory holds it already."""

from collections.abc import Mapping
from typing import Any, Unpack

from msgspec import Struct

from abhi.errors import WaggleError
from abhi.model import review
from abhi.model.face import Face
from abhi.model.graph import Node, present
from abhi.model.kinds import DEFAULTS, NODES, Fields
from abhi.recall.cues import wording_term
from abhi.recall.index import Scope
from abhi.recall.sameness import says_the_same
from abhi.store.protocol import Store
from abhi.verbs.draft import Draft, editing
from abhi.verbs.nodes import Details, create_node, new_fields
from abhi.verbs.projects.names import current_name
from abhi.verbs.rejections import was_rejected
from abhi.verbs.standing import Standing, is_fragment, title
from abhi.verbs.workspace import Workspace

_NAMESAKES = 20
_MUST_AGREE = ("node_type", "agent_id", "private", "valid_from", "valid_to")


class Remembered(Struct, frozen=True):
    node: Node
    created: bool  # False: `node` said the same already
    similarity: float | None = None


class Twin(Struct, frozen=True):
    node: Face
    similarity: float


def remember(workspace: Workspace, content: str, **details: Unpack[Details]) -> Remembered:
    """Like `add`, but a current node that says the same is kept, and gains the tags and the metadata."""
    fields = new_fields(content, **details)
    fields["project"] = current_name(workspace.store, fields.get("project", ""))
    measured = _measure(workspace, fields)
    with editing(workspace, "add") as draft:
        if not draft.by_person and is_refused(draft.store, fields, workspace.recalling.dedup_threshold):
            raise WaggleError(
                "the user has rejected this statement", "leave it out; they can store it with `waggle add`"
            )
        node, twin = keep(draft, fields, workspace.recalling.dedup_threshold, measured)
    return Remembered(present(Node, node), twin is None, twin.similarity if twin else None)


def is_refused(store: Store, fields: Fields, threshold: float) -> bool:
    """Whether the statement was rejected, and no person has added it since."""
    return was_rejected(store, fields) and find_twin(store, fields, threshold) is None


def keep(
    draft: Draft, fields: Fields, threshold: float, measured: Mapping[str, float] | None = None
) -> tuple[Face, Twin | None]:
    """Create the node, or add what is new about it to its twin."""
    twin = find_twin(draft.store, fields, threshold, measured)
    if twin is None:
        return create_node(draft, fields), None
    old = twin.node.row()
    by_person = draft.by_person and review.is_reviewed(fields)
    # Tags that no person has seen would take a reviewed node out of what goes to other people.
    tags = fields.get("tags", []) if by_person or not review.is_reviewed(old) else []
    gained: dict[str, Any] = {
        "tags": old["tags"] + tags,
        "metadata": old["metadata"] | fields.get("metadata", {}),
    }
    return (draft.update_reviewed if by_person else draft.update)(twin.node, gained), twin


def find_twin(
    store: Store, fields: Fields, threshold: float, measured: Mapping[str, float] | None = None
) -> Twin | None:
    """The current node that says the same. Wording that differs needs its similarity in `measured`, by text."""
    store.indexing.keep_up_with_nodes()
    content = fields["content"]
    for node in _namesakes(store, fields):
        similarity = 1.0 if _plain(node.text) == _plain(content) else (measured or {}).get(node.text, 0.0)
        if says_the_same(node.text, content, similarity, threshold):
            return Twin(node, similarity)
    return None


def _namesakes(store: Store, fields: Fields) -> list[Face]:
    """Current nodes with this wording, which could stand for the new one in every other way too."""
    scope, new = Scope(projects=(fields.get("project", ""),)), DEFAULTS[NODES] | fields
    standing = Standing(store, scope)
    return [
        node
        for node in standing.faces(store.indexing.nodes_with([wording_term(fields["content"])], scope, _NAMESAKES))
        if all(node.row()[name] == new[name] for name in _MUST_AGREE)
        and title(fields) in ("", title(node.fields))
        and not (node.conflict or is_fragment(node))
        and standing.is_current(node)
    ]


def _measure(workspace: Workspace, fields: Fields) -> dict[str, float]:
    """The similarity to each namesake, if the model is loaded. Otherwise both are stored, and recall shows one."""
    embedder = workspace.model.embedder
    if embedder is None:
        return {}
    with workspace.store.reading():
        texts = [node.text for node in _namesakes(workspace.store, fields) if node.text != fields["content"]]
    if not texts:
        return {}
    new, *others = embedder.embed([fields["content"], *texts])
    return {text: round(float(new @ vector), 3) for text, vector in zip(texts, others, strict=True)}


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!。")
