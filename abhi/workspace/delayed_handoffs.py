"""The automatic pulls, pushes and checkpoints that have not succeeded, for `status`, `doctor` and the brief."""

from typing import Literal

from msgspec import Struct, field

from abhi import canonical, times
from abhi.history import refs
from abhi.remote import registry
from abhi.store.protocol import Store
from abhi.store.setting_keys import DELAYED_HANDOFFS

Step = Literal["pull", "push", "sync", "checkpoint", "checkpoint-pull"]
Cause = Literal["unfinished", "failed", "secret", "undone", "readers", "branch", "rules"]

_STEPS: dict[Step, str] = {
    "pull": "The automatic pull from {}",
    "push": "The automatic push to {}",
    "sync": "Automatic sync with {}",
    "checkpoint": "A project's checkpoint",
    "checkpoint-pull": "The pull of another machine's checkpoint",
}
_CAUSES: dict[Cause, str] = {
    "unfinished": "has not finished",
    "failed": "failed, and is tried again with the next conversation",
    "secret": "is held back by a secret in memory",
    "undone": "is held back, since it would bring back a pull that was undone",
    "readers": "has stopped, since other people may read it",
    "branch": "is paused on this branch",
    "rules": "is held back, since an .abhiignore has gone",
}


class Delay(Struct, frozen=True):
    """One automatic step that is waiting."""

    step: Step
    target: str  # the name of a remote, or of a checkpoint's project
    cause: Cause
    detail: str = ""  # the error's message
    hint: str = ""
    time: str = field(default_factory=times.now)  # when that was noted

    def summary(self) -> str:
        """A sentence with no text from a memory, a file or a server, so that it is safe in a prompt."""
        return f"{_STEPS[self.step].format(self.target)} {_CAUSES[self.cause]}"

    def describe(self) -> str:
        return f"{self.summary()} ({self.detail})" if self.detail else self.summary()


_DELAYS = DELAYED_HANDOFFS.holding(Delay)


def note(store: Store, delay: Delay) -> None:
    with store.writing():
        _DELAYS.set(store, canonical.fingerprint(delay.step, delay.target), delay)


def note_start(store: Store, step: Step, name: str) -> None:
    """Note a step as unfinished, which stays true if it hangs or is killed. An earlier failure says more, and stays."""
    if _DELAYS.get(store, canonical.fingerprint(step, name)) is None:
        note(store, Delay(step, name, "unfinished", hint=f"if that lasts, run `waggle sync {name}`"))


def clear(store: Store, target: str, *steps: Step) -> None:
    for key in _DELAYS.among(store, [canonical.fingerprint(step, target) for step in steps]):
        with store.writing():
            _DELAYS.set(store, key, None)


def clear_remote(store: Store, name: str) -> None:
    clear(store, name, "pull", "push", "sync")


def list_delays(store: Store) -> list[Delay]:
    branch = refs.current_branch(store)
    paused = [
        Delay("sync", remote.name, "branch", hint=f"`waggle switch {remote.branch}` resumes it")
        for remote in registry.all_remotes(store).values()
        if remote.auto_sync and remote.branch != branch
    ]
    return sorted([*_DELAYS.all(store).values(), *paused], key=lambda delay: (delay.target, delay.step))
