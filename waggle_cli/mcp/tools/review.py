"""Tools that list nodes, and go through the unreviewed ones with the user."""

from abhi.verbs.recall import list_nodes as list_nodes_verb
from abhi.verbs.recall.list_nodes import NodeList
from abhi.verbs.remember import review
from abhi.verbs.remember.review import ReviewQueue
from waggle_cli.mcp.registry import Depth, Limit, Session, tool
from waggle_cli.payloads.file_payloads import Payload


@tool("reads", core=False)
def list_nodes(
    session: Session,
    project: str = "",
    node_types: tuple[str, ...] = (),
    tags: tuple[str, ...] = (),
    author: str = "",
    since: str = "",
    until: str = "",
    unreviewed: bool = False,
    include_ended: bool = False,
    limit: Limit = 50,
    offset: Depth = 0,
) -> NodeList:
    """Nodes that match every filter, the last changed first. since, until: a date, or an age such as 7d."""
    return list_nodes_verb.list_nodes(
        session.workspace,
        project=session.projects.to_list(project or None),
        node_types=node_types,
        tags=tags,
        author=author or None,
        since=since,
        until=until,
        unreviewed=unreviewed,
        include_ended=include_ended,
        limit=limit,
        offset=offset,
    )


@tool("reads", core=False)
def review_queue(session: Session, project: str = "", limit: Limit = 20) -> ReviewQueue:
    """Unreviewed nodes with their evidence, and pairs that may contradict each other, to go through with the user.

    Use reject_nodes, update_node and resolve_conflict. Only the user can accept: `waggle review --accept ID...`.
    """
    return review.review_queue(session.workspace, project=session.projects.to_list(project or None), limit=limit)


@tool("changes", core=False)
def reject_nodes(session: Session, node_ids: tuple[str, ...]) -> Payload:
    """Delete unreviewed nodes that the user does not want, so that what they say is not learnt again."""
    return {"rejected": review.reject(session.workspace, *node_ids)}
