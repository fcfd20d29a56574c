"""GraphML. Gephi shows the `label` data; Neo4j's APOC takes its types from the `labels` and `label` attributes."""

import re
from collections.abc import Iterable, Iterator
from xml.sax.saxutils import escape, quoteattr

from abhi import canonical
from abhi.model.kinds import NODES
from abhi.model.visible import VisibleRecord

OPENING = '<?xml version="1.0" encoding="UTF-8"?>\n<!-- Written by Waggle -->\n'

_NODE_DATA = (
    *("label", "content", "node_type", "project", "agent_id", "session_id", "tags", "aliases"),
    *("created_at", "updated_at", "valid_from", "valid_to"),
)
_EDGE_DATA = {"label": "string", "weight": "double", "created_at": "string"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # XML 1.0 has no way to write these


def document(nodes_and_edges: Iterable[VisibleRecord]) -> Iterator[str]:
    yield OPENING + '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for owner, types in (("node", dict.fromkeys(_NODE_DATA, "string")), ("edge", _EDGE_DATA)):
        for name, type in types.items():
            yield f'<key id="{owner}_{name}" for="{owner}" attr.name="{name}" attr.type="{type}"/>\n'
    yield '<graph id="memory" edgedefault="directed">\n'
    yield from (_node(record) if record.kind == NODES else _edge(record) for record in nodes_and_edges)
    yield "</graph>\n</graphml>\n"


def _node(node: VisibleRecord) -> str:
    row = node.row()
    labels = f":Memory:{_word(row['node_type'] or 'note').capitalize()}"
    return _element("node", {"id": node.id, "labels": labels}, {name: row[name] for name in _NODE_DATA})


def _edge(edge: VisibleRecord) -> str:
    row = edge.row()
    type = _word(row["relationship"] or "relates_to").upper()
    attributes = {"id": edge.id, "source": row["source_id"], "target": row["target_id"], "label": type}
    data = {"label": row["relationship"], "weight": float(row["weight"]), "created_at": edge.created}
    return _element("edge", attributes, data)


def _element(tag: str, attributes: dict[str, str], data: dict[str, object]) -> str:
    opening = "".join(f" {name}={quoteattr(value)}" for name, value in attributes.items())
    inner = "".join(
        f'<data key="{tag}_{name}">{_text(value)}</data>' for name, value in data.items() if value not in (None, "", [])
    )
    return _NOT_XML.sub("\ufffd", f"<{tag}{opening}>{inner}</{tag}>\n")


def _text(value: object) -> str:
    return escape(value if isinstance(value, str) else canonical.encode(value).decode(), {"\r": "&#13;"})


def _word(text: str) -> str:
    return re.sub(r"\W+", "_", text)
