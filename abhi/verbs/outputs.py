"""Writing a memory file. Every verb that writes one comes through here, so every check applies to all."""

import os
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct
from msgspec.structs import asdict, replace

from abhi import times
from abhi.errors import DamagedError, WaggleError
from abhi.file import formats
from abhi.file.atomic import replacing
from abhi.file.outgoing import Outgoing
from abhi.file.source import FileFormat, ForeignFileError, Source
from abhi.model import line as lines
from abhi.model.record import union
from abhi.snapshot import changes
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Commit, Summary, View
from abhi.snapshot.survey import Survey, sound_survey
from abhi.snapshot.vectors import Held
from abhi.verbs.sources import Sources, opened
from abhi.verbs.workspace import Workspace
from abhi.views.restrict import restrict

_OVERWRITE = "or give --overwrite to replace it"


class Export(Struct, frozen=True):
    """Where to write, and what. An option left at None keeps what a file already at that path has."""

    to: str | os.PathLike[str] | BinaryIO
    format: FileFormat | None = None
    project: str | None = None
    agent_id: str | None = None
    session_id: str | None = None
    since: str | None = None
    transcripts: bool | None = None
    embeddings: bool | None = None
    everything: bool = False  # every project, whatever the file held before and wherever it is
    overwrite: bool = False  # even if the file holds work that is nowhere else


Destination = Export | str | os.PathLike[str]


class Written(Struct, frozen=True, kw_only=True):
    output_path: str
    format: FileFormat
    content_hash: str
    summary: Summary
    view: View


class OutputChangedError(WaggleError):
    """Another process wrote the path after we had looked at what it held."""


class Output:
    """A file that is being written. It takes its place only if the `writing` block ends well."""

    def __init__(self, export: Export, stream: BinaryIO, path: Path | None, sources: Sources) -> None:
        self.export, self.stream, self.path, self.sources = export, stream, path, sources
        self.existing = self._open_existing(path) if path and _identity(path) else None
        self.sources.paths.clear()
        self.snapshot = Snapshot()  # what `write` wrote

    def _open_existing(self, path: Path) -> Source | None:
        if not path.is_file():
            raise WaggleError(f"{path} is not a regular file", "give the path of a file, or - for standard output")
        if not path.stat().st_size:
            return None
        try:
            existing = self.sources.open_file(path)
        except ForeignFileError:
            existing = None
        except DamagedError as error:
            if self.export.overwrite and _starts_as_ours(path):
                return None
            raise WaggleError(f"{error}, so it was not replaced", f"move it aside, {_OVERWRITE}") from error
        if existing is None or existing.format == "database":
            raise WaggleError(f"{path} exists and is not an .abhi file or a backup", "choose another path")
        return existing

    def write(
        self,
        source: Source,
        *,
        holder: Snapshot | None = None,
        private: Set[str] = frozenset(),
        commit_for_part: Callable[[str], Commit | None] | None = None,
    ) -> Written:
        """Write the source's records, less those in `private`.

        `holder` has all that this machine knows, if that is more than the source. `commit_for_part` gives the
        commit to name when the file's tree is only a part of the source's.
        """
        whole, chosen = source.snapshot(), self._chosen_view()
        view = _narrowed(source.view, chosen)
        snapshot, surveyed = _select(whole, chosen, source.view, private)
        if self.existing and not self.export.overwrite:
            _check_nothing_is_lost(self.existing, snapshot, holder or whole)
        elif not self.existing and not self.export.everything:
            self._check_git_work_tree(surveyed.summary, source)
        self.snapshot = snapshot
        outgoing = Outgoing(
            snapshot=snapshot if view.embeddings else replace(snapshot, vectors=Held()),
            summary=surveyed.summary,
            text_keys=surveyed.text_keys,
            view=view,
            commit=self._commit(source.commit, snapshot.root, commit_for_part),
            complete=source.complete,
            weak_edges_below=source.weak_edges_below,
        )
        format = self._format()
        content_hash = formats.write(self.stream, outgoing, format)
        self.stream.flush()  # a full disk shows now, while the caller can still roll back
        name = str(self.path or "-")
        return Written(output_path=name, format=format, content_hash=content_hash, summary=surveyed.summary, view=view)

    def _format(self) -> FileFormat:
        kept = self.existing.format if self.existing else None
        if kept == "abhi" or kept == "v2" or kept == "backup":
            return self.export.format or kept
        return self.export.format or ("backup" if self.path and self.path.suffix.lower() == ".json" else "abhi")

    def _chosen_view(self) -> View:
        kept = self.existing.view if self.existing else View()
        if self.export.everything:
            kept = View(transcripts=kept.transcripts, embeddings=kept.embeddings)
        given = {name: value for name in asdict(kept) if (value := getattr(self.export, name)) is not None}
        return replace(kept, **given | ({"since": times.parse(given["since"])} if given.get("since") else {}))

    def _commit(
        self, commit: Commit | None, root: str, for_part: Callable[[str], Commit | None] | None
    ) -> Commit | None:
        """The commit to name. A part of a commit says nothing of the whole: not its id, and not its message."""
        if commit and commit.tree == root:
            return replace(commit, parents=())
        if self.existing and self.existing.commit and self.existing.commit.tree == root:
            return self.existing.commit
        return for_part(root) if for_part else None

    def _check_git_work_tree(self, summary: Summary, source: Source) -> None:
        if self.path is None or len(summary.projects) < 2:
            return
        top = next((folder for folder in self.path.resolve().parents if (folder / ".git").exists()), None)
        inputs_inside = (
            not source.is_local
            and self.sources.paths
            and all(top in path.resolve().parents for path in self.sources.paths)
        )
        if top and not inputs_inside:
            raise WaggleError(
                f"{self.path} is inside a git work tree, and would hold {len(summary.projects)} projects: "
                + ", ".join(name or "(no project)" for name in list(summary.projects)[:8]),
                "choose one with --project, or give --scope all",
            )


@contextmanager
def writing(workspace: Workspace, destination: Destination) -> Iterator[Output]:
    export = destination if isinstance(destination, Export) else Export(destination)
    if not isinstance(export.to, str | os.PathLike):
        with opened(workspace, vectors=True) as sources:
            yield Output(export, export.to, None, sources)
        return
    try:
        path = Path(export.to).expanduser().absolute()
        before = _identity(path)
    except (ValueError, RuntimeError) as error:
        raise WaggleError(f"{export.to!r} is not a usable path") from error
    with replacing(path) as stream:
        with opened(workspace, vectors=True) as sources:  # closed first: Windows cannot replace an open file
            yield Output(export, stream, path, sources)
        if _identity(path) != before:
            raise OutputChangedError(f"{path} changed while it was being written, so it was left alone", "try again")


def _identity(path: Path) -> Sequence[int]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _starts_as_ours(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(2) in (b"WG", b'{"')


def _narrowed(held: View, chosen: View) -> View:
    return View(
        project=chosen.project or held.project,
        agent_id=chosen.agent_id or held.agent_id,
        session_id=chosen.session_id or held.session_id,
        since=max(chosen.since, held.since),
        transcripts=chosen.transcripts and held.transcripts,
        embeddings=chosen.embeddings and held.embeddings,
    )


def _select(snapshot: Snapshot, chosen: View, held: View, private: Set[str]) -> tuple[Snapshot, Survey]:
    keys = chosen.embeddings and bool(snapshot.vectors.models())
    if not private and replace(_narrowed(held, chosen), embeddings=held.embeddings) == held:
        surveyed = sound_survey(snapshot, text_keys=keys)
        if not surveyed.holds_private:
            return snapshot, surveyed
    snapshot = restrict(snapshot, chosen, private)
    return snapshot, sound_survey(snapshot, text_keys=keys)


def _check_nothing_is_lost(existing: Source, replacement: Snapshot, holder: Snapshot) -> None:
    try:
        differing = changes.between(replacement, existing.snapshot())
    except DamagedError as error:
        raise WaggleError(f"{error}, so it was not replaced", f"move it aside, {_OVERWRITE}") from error
    unknown = 0
    for kind, by_id in differing.items():
        dropped = {id: theirs for id, (ours, theirs) in by_id.items() if theirs and not _covers(ours, theirs)}
        held = holder.find(kind, dropped)
        unknown += sum(not _covers(held.get(id), theirs) for id, theirs in dropped.items())
    if unknown:
        raise WaggleError(
            f"{existing.name} holds work that would be lost: {unknown:,} of its records are new or newer",
            f"run `waggle pull {existing.name}` first, {_OVERWRITE}",
        )


def _covers(ours: bytes | None, theirs: bytes) -> bool:
    if ours is None or ours == theirs:
        return ours is not None
    record = lines.decode(ours)
    return union(record, lines.decode(theirs)).versions == record.versions
