"""A base for objects that change a few methods of another."""

from typing import Any


class Delegating:
    """Has every attribute of `own` that its class does not define."""

    own: Any

    def __getattr__(self, name: str) -> Any:
        return getattr(self.own, name)
