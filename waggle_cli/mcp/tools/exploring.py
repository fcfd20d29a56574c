"""Tools that look around the graph: neighbours, paths, time, topics and duplicates."""

from typing import Annotated

from msgspec import Meta

from abhi.errors import WaggleError
from abhi.verbs.read import grep
from abhi.verbs.recall import duplicates, edge_quality, related, topics
from abhi.verbs.recall import timeline as timeline_verb
from abhi.verbs.recall.duplicates import Duplicates
from abhi.verbs.recall.edge_quality import EdgeReport
from abhi.verbs.recall.related import NodeHistory, Route, Tree
from abhi.verbs.recall.search import SearchResult
from abhi.verbs.recall.timeline import RecentChanges, Timeline, recent_changes
from abhi.verbs.recall.topics import Topics
from abhi.verbs.remember import canonicalize
from abhi.verbs.remember.canonicalize import Canonicalized
from waggle_cli.mcp.registry import Depth, Limit, Session, tool
from waggle_cli.payloads.file_payloads import Payload


@tool("reads")
def get_related(session: Session, node_id: str, max_depth: Depth = 2) -> SearchResult:
    """A node and those linked to it, in either direction."""
    return related.related(session.workspace, node_id, depth=max_depth)


@tool("reads", core=False)
def get_tree(session: Session, node_id: str, max_depth: Depth = 2) -> Tree:
    """The nodes around one, each under the node that leads to it."""
    return related.tree(session.workspace, node_id, depth=max_depth)


@tool("reads", core=False)
def get_path(session: Session, source_id: str, target_id: str) -> Route:
    """A shortest chain of edges between two nodes."""
    return related.path(session.workspace, source_id, target_id)


@tool("reads", core=False)
def get_node_history(session: Session, node_id: str, max_depth: Depth = 2) -> NodeHistory:
    """A whole node with its evidence, and what it replaced, rests on and gave way to."""
    return related.node_history(session.workspace, node_id, depth=max_depth)


@tool("reads", core=False)
def timeline(
    session: Session,
    node_id: str = "",
    query: str = "",
    project: str = "",
    limit: Limit = 25,
    max_depth: Depth = 2,
    include_evidence: bool = True,
) -> Timeline:
    """What happened around a node, a query or all of memory, the latest first."""
    return timeline_verb.timeline(
        session.workspace,
        node_id=node_id,
        query=query,
        project=session.projects.to_read(project),
        limit=limit,
        depth=max_depth,
        include_evidence=include_evidence,
    )


@tool("reads", core=False)
def graph_diff(session: Session, since: str = "24h") -> RecentChanges:
    """The nodes and edges written since a date, or within a time such as 24h or 7d."""
    return recent_changes(session.workspace, since)


@tool("reads", core=False)
def get_topics(session: Session, project: str = "", agent_id: str = "", session_id: str = "") -> Topics:
    """The main topics of memory: groups of nodes that are linked or alike."""
    return topics.topics(session.workspace, session.within(project, agent_id, session_id))


@tool("reads", core=False)
def dedup_candidates(
    session: Session,
    project: str = "",
    agent_id: str = "",
    session_id: str = "",
    threshold: Annotated[float, Meta(gt=0, le=1)] = 0.85,
) -> Duplicates:
    """Pairs of nodes that may say the same. Read both before you fold them with canonicalize_node."""
    return duplicates.duplicates(session.workspace, session.within(project, agent_id, session_id), threshold=threshold)


@tool("changes", core=False)
def canonicalize_node(
    session: Session,
    node_ids: tuple[str, ...],
    canonical_id: str,
    project: str = "",  # the ids say which nodes are meant
    agent_id: str = "",
    session_id: str = "",
) -> Canonicalized:
    """Fold nodes into canonical_id, which gains their edges, tags and evidence, and their texts as aliases."""
    return canonicalize.canonicalize(session.workspace, canonical_id, node_ids)


@tool("reads", core=False)
def edge_quality_report(session: Session, project: str = "", agent_id: str = "", session_id: str = "") -> EdgeReport:
    """How many edges each relationship has, their mean weight and the weakest."""
    return edge_quality.edge_report(session.workspace, session.within(project, agent_id, session_id))


@tool("reads", core=False)
def load_abhi_chunks(
    session: Session,
    input_path: str,
    query_text: str = "",
    limit: Limit = 100,
    chunk_ids: tuple[str, ...] = (),  # the whole file is searched
    query_id: str = "",
) -> Payload:
    """The ids of a file's nodes, or of those that match query_text."""
    if query_id and not query_text:
        raise WaggleError("no file holds saved queries", "give query_text")
    found = grep.query(session.workspace, query_text or "FIND nodes", input_path)
    ids = list(dict.fromkeys(hit.id for hit in found.hits if hit.kind == "nodes"))
    return {"input_path": found.input_path, "query": found.query, "node_count": len(ids), "node_ids": ids[:limit]}
