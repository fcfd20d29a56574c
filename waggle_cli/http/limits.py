"""Rate limits. Each server process counts on its own."""

import math
import threading
import time

from abhi.errors import WaggleError

_MINUTE = 60.0
_CALLERS = 10_000  # kept before the rested ones are forgotten


class RateLimitedError(WaggleError):
    def __init__(self, what: str, per_minute: int, seconds: int) -> None:
        super().__init__(f"this key is past its limit of {per_minute} {what} a minute", f"try again in {seconds} s")
        self.seconds = seconds


class RateLimit:
    """Lets each caller have `per_minute` in a burst, and that many a minute after it. 0 is no limit."""

    def __init__(self, what: str, per_minute: int) -> None:
        self._what, self._per_minute = what, per_minute
        self._rested_at: dict[tuple[str, str], float] = {}  # when each caller has its whole burst back
        self._lock = threading.Lock()

    def take(self, tenant: str, actor: str) -> None:
        if not self._per_minute:
            return
        with self._lock:
            now = time.monotonic()
            owed = max(self._rested_at.get((tenant, actor), now) - now, 0) + _MINUTE / self._per_minute
            if owed > _MINUTE:
                raise RateLimitedError(self._what, self._per_minute, math.ceil(owed - _MINUTE))
            if len(self._rested_at) > _CALLERS:
                self._rested_at = {caller: then for caller, then in self._rested_at.items() if then > now}
            self._rested_at[tenant, actor] = now + owed
