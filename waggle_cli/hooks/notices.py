"""What a conversation's brief says about handoffs between machines."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from abhi.workspace.delayed_handoffs import Delay

_USUAL_PUSH = timedelta(minutes=1)


def handoff_notices(delays: Sequence[Delay], new_conflicts: int) -> list[str]:
    """One line for each thing that the user should hear of."""
    summaries = dict.fromkeys(delay.summary() for delay in delays if not _is_push_under_way(delay))
    said = [f"{summary}; `waggle status` says more." for summary in summaries]
    if new_conflicts:
        said.append(f"New conflicts in memory: {new_conflicts:,}; `waggle conflicts` shows both sides.")
    return [f"Tell the user: {line}" for line in said]


def _is_push_under_way(delay: Delay) -> bool:
    """One conversation often starts as another ends, and that one's push is no news."""
    is_recent = datetime.now(UTC) - datetime.fromisoformat(delay.time) < _USUAL_PUSH
    return (delay.step, delay.cause) == ("push", "unfinished") and is_recent
