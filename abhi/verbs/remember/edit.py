"""edit: change a node's fields."""

from collections.abc import Iterable, Mapping
from typing import Any

from abhi.errors import WaggleError
from abhi.model.graph import Node, as_result
from abhi.model.kinds import NODES, Fields
from abhi.model.sides import is_cut_from
from abhi.workspace.draft import lookup
from abhi.workspace.node_edits import FRAGMENT, clean, clean_tags, end_of_validity, label_for, window_for
from abhi.workspace.note_edits import editing_records
from abhi.workspace.projects.names import current_name
from abhi.workspace.workspace import Workspace


def edit(
    workspace: Workspace,
    node_id: str,
    *,
    content: str | None = None,
    label: str | None = None,
    node_type: str | None = None,
    tags: Iterable[str] | None = None,
    add_tags: Iterable[str] = (),
    remove_tags: Iterable[str] = (),
    project: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    valid_from: str | None = None,
    valid_to: str | None = None,
    private: bool | None = None,
    pinned: bool | None = None,
    lifetime: str = "",
) -> Node:
    """Change the given fields. `tags` and `metadata` replace the old ones, and an empty time clears it."""
    changed = clean(
        content=content,
        label=label,
        node_type=node_type,
        tags=tags,
        project=project and current_name(workspace.store, project),
        metadata=None if metadata is None else dict(metadata),
        valid_from=valid_from,
        valid_to=end_of_validity(lifetime, valid_to),
        private=private,
    )
    added, removed = clean_tags(add_tags), clean_tags(remove_tags)
    if not (changed or added or removed) and pinned is None:
        raise WaggleError("there is nothing to change", "give new content, a label, a type or tags")
    with editing_records(workspace, "edit", node_id) as draft:
        record = lookup(draft.graph, node_id, NODES)
        old = record.row()
        changed["tags"] = [tag for tag in (old | changed)["tags"] + added if tag not in removed]
        dropped = {"pinned": pinned is not None, FRAGMENT: content not in (None, old["content"])}
        kept = {key: value for key, value in (old | changed)["metadata"].items() if not dropped.get(key)}
        changed["metadata"] = kept | ({"pinned": True} if pinned else {})
        if content is not None and label is None and _label_follows_text(old):
            changed["label"] = label_for(content)  # a label cut from the old text would keep that text alive
        if any(changed.get(name, old[name]) != old[name] for name in ("project", "private")):
            changed["context_window_id"] = window_for(draft, old | changed)
        return as_result(Node, draft.update_reviewed(record, changed))


def _label_follows_text(node: Fields) -> bool:
    """Whether the label is the start of the content, or words that the extractor took from it."""
    quoted = node["label"].removesuffix("…").casefold() in " ".join(node["content"].casefold().split())
    return is_cut_from(node["label"], node["content"]) or (quoted and bool(node["source_turn_pair_id"]))
