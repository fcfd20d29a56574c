"""What a key that is limited to projects reaches, once projects have been renamed or merged."""

from msgspec.structs import replace

from abhi.store.project_records import projects_in
from abhi.store.protocol import Store
from abhi.team.grants import ForbiddenError, Grant
from abhi.workspace.projects.names import meant_here


def with_current_names(store: Store, grant: Grant) -> Grant:
    """Return the grant with its projects' current names. A merge is not followed: it would widen the key."""
    if not grant.projects:
        return grant
    known = projects_in(store)
    found = {name: meant_here(store, known, name) for name in grant.projects}
    reached = [one.name if one else name for name, one in found.items() if not (one and name in one.merged_names)]
    if not reached:
        raise ForbiddenError(
            f"this key is limited to {', '.join(grant.projects)}, which was merged into another project",
            "ask the server's operator for a key to that project",
        )
    return replace(grant, projects=tuple(dict.fromkeys(reached)))
