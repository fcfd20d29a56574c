"""remember: storing a statement unless memory holds it already."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from abhi.model.face import Face
from abhi.model.graph import Node, present
from abhi.model.kinds import DEFAULTS, NODES, Fields
from abhi.recall.cues import wording_term
from abhi.recall.index import Scope
from abhi.recall.sameness import says_the_same
from abhi.store.protocol import Store
from abhi.verbs.draft import Draft, editing
from abhi.verbs.nodes import clean, create_node, end_of, label_for
from abhi.verbs.standing import Standing, title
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


def remember(
    workspace: Workspace,
    content: str,
    *,
    node_type: str = "fact",
    label: str = "",
    tags: Iterable[str] = (),
    project: str = "",
    agent_id: str = "",
    session_id: str = "",
    source_prompt: str = "",
    valid_from: str | None = None,
    valid_to: str | None = None,
    lifetime: str = "",
    pinned: bool = False,
    private: bool = False,
) -> Remembered:
    """Like `add`, but a current node that says the same is kept, and gains the tags and the pin.

    A pinned node opens every context. After its `lifetime`, such as "7d", a node is no longer recalled.
    """
    fields = clean(
        content=content,
        node_type=node_type,
        label=label.strip() or label_for(content),
        tags=tags,
        project=project,
        agent_id=agent_id,
        session_id=session_id,
        metadata={"pinned": True} if pinned else {},
        source_prompt=source_prompt,
        valid_from=valid_from,
        valid_to=end_of(lifetime, valid_to),
        private=private,
    )
    measured = _measure(workspace, fields)
    with editing(workspace, "add") as draft:
        node, twin = keep(draft, fields, workspace.recalling.dedup_threshold, measured)
    return Remembered(present(Node, node), twin is None, twin.similarity if twin else None)


def keep(
    draft: Draft, fields: Fields, threshold: float, measured: Mapping[str, float] | None = None
) -> tuple[Face, Twin | None]:
    """Create the node, or add what is new about it to its twin."""
    twin = find_twin(draft.store, fields, threshold, measured)
    if twin is None:
        return create_node(draft, fields), None
    old = twin.node.row()
    gained: dict[str, Any] = {
        "tags": old["tags"] + fields.get("tags", []),
        "metadata": old["metadata"] | fields.get("metadata", {}),
    }
    return draft.update(twin.node, gained), twin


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
        and not node.conflict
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
