"""The two marks of a node that lives in a repository's notes: on the mounted node, and on the user's own copy."""

from abhi.model.kinds import Fields

ORIGIN = "repository_note"  # in the metadata of a mounted node: the path of its file. No file holds it.
MOVED = "moved_to_repository"  # in the metadata of the user's own copy: the end of validity that it had, or true


def is_moved(node: Fields) -> bool:
    return MOVED in node.get("metadata", {})


def as_moved(node: Fields, created: str) -> Fields:
    """The node's fields once it has moved. It ends when it began, so no recall shows it and machines write alike."""
    if is_moved(node):
        return node
    return node | {"valid_to": created, "metadata": node.get("metadata", {}) | {MOVED: node.get("valid_to") or True}}


def as_before_moving(node: Fields) -> Fields:
    if not is_moved(node):
        return node
    metadata = dict(node["metadata"])
    end = metadata.pop(MOVED)
    return node | {"valid_to": end if isinstance(end, str) else None, "metadata": metadata}
