"""What a caller may do."""

from typing import NoReturn

from msgspec import Struct

from abhi.errors import WaggleError

READ, WRITE, ADMIN = "graph:read", "graph:write", "graph:admin"
ADMIN_HINT = "the server's operator makes one with `waggle create-api-key --admin`"
_NOT_PROJECTS = ("", "*", "default")  # each also stands for the records that have no project


class ForbiddenError(WaggleError):
    """The caller is known, and may not do this."""


class Grant(Struct, frozen=True, kw_only=True):
    """The permissions of an authenticated caller."""

    tenant: str
    actor: str  # a key's id or a token's subject, for the audit log and the rate limit
    author: str  # the name on its edits
    writes: bool = False
    admin: bool = False  # may delete without limit
    projects: tuple[str, ...] = ()  # none: the whole tenant

    def require_writing(self) -> None:
        if not self.writes:
            raise ForbiddenError("this key is read-only", "ask the server's operator for one that writes")


def check_projects(projects: tuple[str, ...]) -> None:
    for project in projects:
        if project.strip() in _NOT_PROJECTS:
            raise WaggleError(f"a key cannot be limited to the project {project!r}", "name a project, or give none")


def refuse_limited_key(*_placed: object, **_named: object) -> NoReturn:
    """Stands for any method of a store whose result cannot be limited to projects."""
    raise ForbiddenError("a key that is limited to projects cannot do this", "use a key for the whole tenant")
