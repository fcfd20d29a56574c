"""Refusing the retention variables of waggle-mcp 0.0.1, so that nobody believes that they are in effect."""

import os

from abhi.errors import WaggleError

# Each with the values that ask for nothing but our default.
_RETENTION = {
    "WAGGLE_RETENTION_ENABLED": ("", "false", "0", "no", "off"),
    "WAGGLE_RETENTION_DAYS": ("", "90"),
    "WAGGLE_RETENTION_PRUNE_INTERVAL_HOURS": ("", "24"),
}


def refuse_retention_variables() -> None:
    """A policy is kept in the database, so that every process applies the same one."""
    asked = [name for name, idle in _RETENTION.items() if os.environ.get(name, "").strip().lower() not in idle]
    if asked:
        raise WaggleError(
            f"retention is set for each tenant of a team server, and not by {' or '.join(asked)}",
            "unset that, and run `waggle set-retention --tenant-id TENANT --enabled --days N --interval-hours N`",
        )
