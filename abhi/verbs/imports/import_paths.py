"""import: other tools' exports, transcripts and notes."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from abhi.errors import WaggleError
from abhi.interop.readers import reading
from abhi.interop.readers.records import ImportedTurn, Record, Skipped, into_project
from abhi.interop.readers.transcript import Position
from abhi.interop.vault.folder import MANIFEST
from abhi.merge.strategy import Strategy
from abhi.model.kinds import TURNS
from abhi.paths import usable_path
from abhi.store.protocol import Store
from abhi.verbs.exchange.pull import Pulled, pull
from abhi.verbs.imports import import_state, tail_transcripts
from abhi.verbs.imports.capture_switch import TurnFilter
from abhi.verbs.imports.store_notes import NoteWriter
from abhi.verbs.remember.store_turns import LONGEST_TURN, NewTurn, Stored, store_turns
from abhi.verbs.remember.turn_parts import TurnParts
from abhi.workspace.projects.names import current_name, name_for_ids
from abhi.workspace.workspace import Workspace

Progress = Callable[[int, int], None]  # bytes read, and bytes in all

_EXAMPLES = 3


class Skip(Struct, frozen=True):
    """How many items an import skipped for one reason, with a few examples."""

    reason: str
    count: int
    examples: list[str]


class Imported(Struct, frozen=True, kw_only=True):
    """The result of `import_paths`."""

    turns_added: int
    nodes_added: int  # a dry run does not count the statements in turns
    edges_added: int
    nodes_superseded: int  # notes whose section has been edited
    already_imported: int  # some may have been deleted since, and stay so
    secrets_masked: int  # records that held one
    skipped: list[Skip]
    pulled: list[Pulled]  # each has an undo of its own
    dry_run: bool


def import_paths(
    workspace: Workspace,
    paths: Sequence[str | os.PathLike[str]],
    *,
    project: str = "",
    project_of: Callable[[str], str] = lambda folder: "",
    dry_run: bool = False,
    strategy: Strategy = "contradict",
    progress: Progress = lambda done, total: None,
) -> Imported:
    """Store what some files, folders and ZIPs hold, with secrets masked. One undo takes it back.

    An .abhi file, a backup or a database is pulled, with `strategy`. Importing anything again adds only what is new.
    Without `project`, a transcript goes in `project_of` its working folder, or else takes that folder's name.
    """
    given = [_usable(path) for path in paths]
    if not given:
        raise WaggleError("there is nothing to import", "give a file, a folder or a ZIP")
    snapshots = [path for path in given if reading.is_snapshot(path)]
    others = [path for path in given if path not in snapshots]
    if snapshots and project:
        raise WaggleError(f"the records in {snapshots[0]} keep their own projects", "import it without --project")
    total = reading.total_size(others)
    positions = import_state.positions(workspace.store) if workspace.has_store else {}
    for path in others:
        _require_readable(path, positions)
    if len(snapshots) > 1 and not dry_run:
        for path in snapshots:
            pull(workspace, path, dry_run=True)
    pulled = [pull(workspace, path, strategy=strategy, dry_run=dry_run) for path in snapshots]

    project = current_name(workspace.store, project)
    if not dry_run:
        tail_transcripts.note_skipped_turns(workspace)
    operation = None if dry_run else import_state.begin(workspace.store, others, project)
    run = _Run(workspace, Stored(operation=operation), project, project_of, dry_run=dry_run)
    reached = dict(positions)
    turns = run.turns(others, reached, lambda done: progress(done, total))
    store_turns(workspace, turns, totals=run.totals, dry_run=dry_run, along=run.notes.write)
    run.notes.flush()  # if there was no new turn to write them with
    if not dry_run:
        import_state.finish(workspace.store, {path: at for path, at in reached.items() if at != positions.get(path)})
        workspace.store.indexing.catch_up(workspace.recalling.timeouts.index)
    return run.result(pulled)


def _usable(given: str | os.PathLike[str]) -> Path:
    if not os.fspath(given):
        raise WaggleError("an empty path names nothing to import")
    path = usable_path(given)
    if (path / MANIFEST).is_file():
        raise WaggleError(f"{path} is a vault that Waggle wrote", "merge it with `waggle import-markdown-vault`")
    return path


def _require_readable(path: Path, positions: dict[str, Position]) -> None:
    """Read up to the first record, so that a path that has none fails before anything is written."""
    for record in reading.read_paths([path], dict(positions)):
        if not isinstance(record, Skipped):
            return


def _project_of_session(store: Store, session_id: str) -> str:
    projects = [project for project, _ in store.listing.conversations(TURNS, session_id)]
    return projects[0] if session_id and len(projects) == 1 else ""


class _Run:
    """One import. It passes turns on to `store_turns`, and stores or counts the other records itself."""

    def __init__(
        self, workspace: Workspace, totals: Stored, project: str, project_of: Callable[[str], str], *, dry_run: bool
    ) -> None:
        self.totals, self._project, self._dry_run = totals, project, dry_run
        self._name_for_ids = name_for_ids(workspace.store, project)
        self.notes = NoteWriter(workspace, self.totals, self._name_for_ids, dry_run=dry_run)
        self._skipped: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}
        self._read, self._captured = 0, TurnFilter(workspace)
        self._parts, self._project_of = TurnParts(), cache(project_of)
        self._stored_in = cache(partial(_project_of_session, workspace.store))

    def turns(
        self, paths: Iterable[Path], positions: dict[str, Position], progress: Callable[[int], None]
    ) -> Iterator[NewTurn]:
        def advance(size: int) -> None:
            self._read += size
            progress(self._read)

        for path in paths:
            folder = path.resolve() if path.is_dir() else path.resolve().parent
            for record in reading.read_paths([path], positions, advance):
                yield from self._sort(into_project(record, self._project, self._name_for_ids), folder)
        self.notes.prepare()

    def _sort(self, record: Record, folder: Path) -> Iterator[NewTurn]:
        if isinstance(record, ImportedTurn) and not self._captured.may_store(record):
            self._skip(Skipped("said while capture was off", ""))
        elif isinstance(record, ImportedTurn):
            yield from self._parts.of(self._filed(record))
        elif isinstance(record, Skipped):
            self._skip(record)
        elif not self.notes.add(record, folder):
            self._skip(Skipped(f"note of more than {LONGEST_TURN:,} characters", folder.name))

    def _filed(self, turn: ImportedTurn) -> ImportedTurn:
        """Return the turn in the project that a hook gave it or would give it. Otherwise the two would conflict."""
        if self._project or not turn.folder:
            return turn
        return replace(turn, project=self._stored_in(turn.session_id) or self._project_of(turn.folder) or turn.project)

    def _skip(self, skipped: Skipped) -> None:
        self._skipped[skipped.reason] += skipped.count
        examples = self._examples.setdefault(skipped.reason, [])
        if skipped.where and len(examples) < _EXAMPLES:
            examples.append(": ".join(filter(None, [skipped.where, skipped.detail])))

    def result(self, pulled: list[Pulled]) -> Imported:
        totals = self.totals
        if totals.empty:
            self._skip(Skipped("empty message", "", count=totals.empty))
        for error in totals.extraction_errors:
            self._skip(Skipped("statements of a turn, which is stored", error))
        return Imported(
            turns_added=totals.added,
            nodes_added=totals.nodes_created,
            edges_added=totals.edges_created,
            nodes_superseded=self.notes.superseded,
            already_imported=totals.known,
            secrets_masked=totals.masked,
            skipped=[Skip(reason, count, self._examples[reason]) for reason, count in self._skipped.most_common()],
            pulled=pulled,
            dry_run=self._dry_run,
        )
