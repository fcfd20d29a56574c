"""Turning capture off for a repository or folder, and keeping out the turns that were said while it was off.

The periods are in a file beside the database, so a hook reads them without opening it. They stay on this machine.
"""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from abhi import times
from abhi.atomic import replacing
from abhi.errors import WaggleError
from abhi.model import turn_metadata as keys
from abhi.store.setting_keys import EVER_SKIPPED, SKIPPED_TURNS
from abhi.workspace.open_database import tenant_path
from abhi.workspace.workspace import Workspace

if TYPE_CHECKING:
    from abhi.interop.readers.records import ImportedTurn


class OffPeriod(Struct, frozen=True):
    """A period in which capture was off."""

    start: str  # empty: from the beginning
    end: str = ""  # empty: it is still off

    def holds(self, time: str | None) -> bool:
        """Whether a time is in the period. A missing time counts as inside, since it may be."""
        return not time or (self.start <= times.sortable(time) and not "" < self.end < times.sortable(time))


class _Switch(Struct, frozen=True):
    folder: str  # percent-encoded, since a path need not be Unicode
    remote: str  # the id of the repository's first remote, by which a clone is known
    project: str
    periods: list[OffPeriod]


class CaptureSwitched(Struct, frozen=True):
    folder: str
    capture: bool
    changed: bool


def is_off(periods: Sequence[OffPeriod]) -> bool:
    return bool(periods) and not periods[-1].end


def switched(periods: Sequence[OffPeriod], *, on: bool, start: str | None = None) -> list[OffPeriod]:
    """The periods after capture is turned on or off: now, or off since `start`."""
    if on != is_off(periods):
        return list(periods)
    if on:
        return [*periods[:-1], replace(periods[-1], end=times.now())]
    return [*periods, OffPeriod(times.now() if start is None else start)]


def set_capture(workspace: Workspace, folder: str | os.PathLike[str], *, on: bool) -> CaptureSwitched:
    """Turn capture off or on for a folder's repository with its clones, or outside git for the folder and all below.

    What is said there while it is off is never stored: not by hooks, nor by a later import of the transcripts.
    """
    from abhi.workspace.projects.identify import project_at
    from abhi.workspace.projects.repository import locate

    if not os.fspath(folder) or not (on or Path(folder).is_dir()):
        raise WaggleError(f"there is no folder at {os.fspath(folder)!r}")
    location, before = locate(Path(folder).resolve()), _load(workspace)
    name, remote = _encoded(location.folder), location.remotes[0].id if location.remotes else ""
    own = [one for one in before if one.folder == name or (remote and one.remote == remote)]
    if on and (above := [one for one in _covering(before, location.top) if one not in own and is_off(one.periods)]):
        raise WaggleError(
            f"capture is off for {unquote(above[0].folder)}, which holds this folder", "run `waggle project on` there"
        )
    changed = on == any(is_off(one.periods) for one in own)
    if not on and all(one.folder != name for one in own):
        own.append(_Switch(name, remote, project_at(workspace, location, record=False), []))
    after = [one for one in before if one not in own] + [
        replace(one, periods=switched(one.periods, on=on)) for one in own
    ]
    if after != before:
        workspace.db.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(_path(workspace)) as stream:
            stream.write(msgspec.json.encode(after))
    return CaptureSwitched(unquote(name), on, changed)


def folders_off(workspace: Workspace) -> list[str]:
    return sorted(unquote(one.folder) for one in _load(workspace) if is_off(one.periods))


def is_capture_off(workspace: Workspace, folder: Path | None, project: str = "") -> bool:
    """Whether capture is off now in a folder, or for the repository of the project that a caller has named."""
    switches = [one for one in _load(workspace) if is_off(one.periods)]
    if switches and project:
        from abhi.workspace.projects.names import current_name

        if project in (current_name(workspace.store, one.project) for one in switches):
            return True
    return folder is not None and bool(_covering(switches, folder))


class TurnFilter:
    """Decides which transcript turns may be stored. Give it each conversation's turns in order.

    The ids of the others are noted, since a fork copies their lines into another transcript.
    """

    def __init__(self, workspace: Workspace, run_periods: Sequence[OffPeriod] = (), previous_id: str = "") -> None:
        """For one transcript, give the periods in which its runs had capture off, and the id of the last turn read."""
        switches, self._store, self._run_periods = _load(workspace), workspace.store, run_periods
        self._periods_in = cache(
            lambda folder: [period for one in _covering(switches, Path(folder)) for period in one.periods]
        )
        self._any_noted = EVER_SKIPPED.get(self._store) is not None
        self._skipped: list[str] = []
        self._starts_skipping = self._was_noted(previous_id)
        self._skipping: dict[str, bool] = {}  # by conversation

    def may_store(self, turn: "ImportedTurn") -> bool:
        """Whether a turn may be stored. The response to a skipped prompt is skipped too, since it may repeat it."""
        is_prompt = turn.role == "user" and turn.metadata.get(keys.ORIGIN) not in (*keys.DIALOGS, keys.CLIENT)
        skips = (
            (not is_prompt and self._skipping.get(turn.session_id, self._starts_skipping))
            or any(period.holds(turn.observed_at) for period in (*self._run_periods, *self._periods_in(turn.folder)))
            or self._was_noted(turn.id)
        )
        self._skipping[turn.session_id] = skips
        if skips:
            self._skipped.append(turn.id)
        return not skips

    @property
    def is_skipping(self) -> bool:
        """For one transcript: whether its latest turn was skipped."""
        return next(reversed(self._skipping.values()), self._starts_skipping)

    def save(self) -> None:
        if self._skipped:
            with self._store.writing():
                EVER_SKIPPED.set(self._store, "")
                SKIPPED_TURNS.set_many(self._store, dict.fromkeys(self._skipped, ""))

    def _was_noted(self, id: str) -> bool:
        return self._any_noted and SKIPPED_TURNS.get(self._store, id) is not None


def _covering(switches: list[_Switch], folder: Path) -> list[_Switch]:
    """Return the switches for the folder, a folder above it, or its repository. The path may be another system's."""
    if not switches or not folder.is_absolute() or folder.drive.startswith("\\") or "\0" in str(folder):
        return []
    from abhi.workspace.projects.repository import locate

    location = locate(real := Path(os.path.realpath(folder)))
    above = {_encoded(one) for start in (real, location.folder) for one in (start, *start.parents)}
    remote = location.remotes[0].id if any(one.remote for one in switches) and location.remotes else None
    return [one for one in switches if one.folder in above or one.remote == remote]


def _load(workspace: Workspace) -> list[_Switch]:
    try:
        return msgspec.json.decode(_path(workspace).read_bytes(), type=list[_Switch])
    except FileNotFoundError:
        return []
    except msgspec.DecodeError:
        raise WaggleError(
            f"{_path(workspace)} is damaged, so it is not known where capture is off",
            "delete it, and run `waggle project off` again where you need it",
        ) from None


def _path(workspace: Workspace) -> Path:
    return tenant_path(workspace.db, workspace.tenant).with_suffix(".capture.json")


def _encoded(folder: Path) -> str:
    return quote(os.fsencode(folder))
