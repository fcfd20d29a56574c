"""Writing a memory file. Every verb that writes one comes through here, so every check applies to all."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from msgspec import Struct
from msgspec.structs import replace

from abhi import git
from abhi.atomic import replacing
from abhi.crypto.audience import Audience
from abhi.crypto.credentials import LockedError
from abhi.crypto.envelope import sealing
from abhi.errors import DamagedError, WaggleError
from abhi.file import formats
from abhi.file.outgoing import Outgoing
from abhi.file.source import FileFormat, Source
from abhi.history import commits
from abhi.model.kinds import Kind
from abhi.paths import file_state, usable_path
from abhi.sharing import choose_view, git_sides, known_copies, overwrite, recipients, sent_views
from abhi.sharing.access import named
from abhi.sharing.clearance import Cleared, Proposal, clear
from abhi.sharing.filter import Share
from abhi.sharing.git_sides import Sides
from abhi.sharing.options import Destination, Export, Written
from abhi.sharing.rejected_changes import Screened
from abhi.sharing.shared_file import SharedFile
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Commit
from abhi.snapshot.validate import ValidationReport, require_valid
from abhi.views.redaction import Redactor
from abhi.workspace.mentions import Mention
from abhi.workspace.sources import Sources, opened
from abhi.workspace.workspace import Workspace

if TYPE_CHECKING:
    from abhi.sharing.write_folder import FolderOutput

CommitForPart = Callable[[str], Commit | None]


class OutputChangedError(WaggleError):
    """Another process wrote the path after we had looked at what it held."""


class _HoldsPrivateError(Exception):
    """The source turned out to have private records, so it must be filtered again."""


class _LeftAloneError(Exception):
    """Ends a write without replacing the file."""


class _Contents(Struct, frozen=True):
    validation: ValidationReport
    commit: Commit | None
    left_out: list[Mention]


class Output:
    """A file that is being written. It takes its place only if the `writing` block ends well."""

    def __init__(
        self,
        workspace: Workspace,
        export: Export,
        stream: BinaryIO,
        path: Path | None,
        sources: Sources,
        sides: Sides | None = None,
    ) -> None:
        self.workspace, self.export, self.stream, self.path, self.sources = workspace, export, stream, path, sources
        self.sides = sides  # of a merge in git, which together are the file that is replaced
        self.existing: Source | None = None
        if sides:
            self.existing = git_sides.merged(workspace, sides, str(path))
        elif path and file_state(path):
            self.existing = overwrite.open_existing(path, export, sources)
        self.file = SharedFile(workspace, export, path, self.existing) if path else None
        self.unchanged = False
        self.sources.paths.clear()
        self.cleared: Cleared[_Contents]  # what `write` wrote
        self.contested: list[tuple[Kind, bytes]] = []  # and its records in conflict

    @cached_property
    def audience(self) -> Audience | None:
        """This may prompt, so read it after opening the inputs and before starting a transaction."""
        existing = self.existing
        if existing and self.sides and not recipients.is_explicit(self.export):
            existing = replace(existing, audience=git_sides.audience(self.sides))
        inputs = [*filter(None, [existing]), *self.sources.all]
        return recipients.audience_for(self.export, self.workspace.keys, inputs)

    def write(
        self,
        source: Source,
        *,
        holder: Snapshot | None = None,
        commit_for_part: CommitForPart | None = None,
        keeping: Sequence[Source] = (),
    ) -> Written:
        """Write what may be shared of the source.

        `holder` has all that this machine knows, if that is more than the source. `commit_for_part` gives the
        commit to name when the file's tree is only a part of the source's. The records of the files in `keeping`
        stay in, as do those of the file that is replaced.
        """
        export, format, audience = self.export, self._format(), self.audience
        if format == "backup" and (export.sign or export.sign_as):
            raise WaggleError("a JSON backup cannot be signed", "write an .abhi file")
        audience = self.file.checked_audience(source, audience) if self.file else audience
        target = choose_view.ExportTarget(self.path, self.existing, self.sources.paths, encrypted=audience is not None)
        planned = choose_view.plan(self.workspace, export, source, target)

        def propose(shared: Share) -> Proposal[_Contents]:
            screened = Screened(shared.snapshot)
            if self.file:
                screened = self.file.without_rejected(source, shared.snapshot, self.sources)
            snapshot = screened.snapshot
            report = require_valid(snapshot, text_keys=bool(snapshot.vectors.models()))
            if report.holds_private:
                raise _HoldsPrivateError
            choose_view.check_projects(export, source, target, planned, report.projects)
            if self.existing and not export.overwrite:
                self._check_replaceable(self.existing, source, snapshot, holder)
            commit = self._commit(source.commit, snapshot.root, commit_for_part)
            return Proposal(snapshot, _Contents(report, commit, screened.left_out), [commit.message] if commit else [])

        cut = replace(
            planned.cut,
            held=self._held(source, keeping),
            may_hold_private=self._may_hold_private(source) and holder is None,
        )
        try:
            cleared = clear(self.workspace, source, cut, planned.scan, propose)
        except _HoldsPrivateError:  # only a file that another program wrote can
            cleared = clear(self.workspace, source, replace(cut, may_hold_private=True), planned.scan, propose)
        content_hash, signed = self._emit(cleared, source, format, audience)
        if self.path and source.is_local:
            known_copies.note_written(self.workspace.store, self.path, export.redact)
            if self.workspace.by_person:
                sent_views.note(self.workspace.store, self.path, export, cut.view, is_new=not self.existing)
        self.cleared, self.contested = cleared, cleared.detail.validation.contested
        return Written(
            output_path=str(self.path or "-"),
            format=format,
            content_hash=content_hash,
            summary=cleared.detail.validation.summary,
            view=cleared.view,
            sent=cleared.view if cut.view == cut.file_view else cut.view,
            encrypted=audience is not None,
            signed=signed,
            ignored=cleared.held_back.ignored,
            held_back=cleared.held_back,
            kept=cleared.kept,
            allowed_secrets=cleared.allowed_secrets,
            left_out=cleared.detail.left_out,
            unchanged=self.unchanged,
            readers=named(audience.recipients, self.workspace.keys) if audience else [],
        )

    def _emit(
        self, cleared: Cleared[_Contents], source: Source, format: FileFormat, audience: Audience | None
    ) -> tuple[str, bool]:
        """Write the file, unless it holds all this already. Return its content hash, and whether it is signed."""
        outgoing = Outgoing(
            snapshot=cleared.snapshot,
            summary=cleared.detail.validation.summary,
            text_keys=cleared.detail.validation.text_keys,
            view=cleared.view,
            commit=cleared.detail.commit,
            complete=cleared.complete,
            redactions=max(overwrite.redactions_of(source), len(set(self.export.redact))),
            weak_edges_below=source.weak_edges_below,
            signer=recipients.signer_for(self.export, self.workspace.keys),
            passphrase=recipients.schema2_passphrase(audience) if format == "v2" else None,
        )
        existing = self.existing
        if existing and self.file and source.is_local and not self.sides and self.file.is_unchanged(outgoing, format):
            self.unchanged = True
            return existing.content_hash or cleared.snapshot.content_hash, existing.signed
        audience = None if outgoing.passphrase else audience
        with sealing(self.stream, audience) if audience else nullcontext(self.stream) as stream:
            content_hash = formats.write(stream, outgoing, format)
        self.stream.flush()  # a full disk shows now, while the caller can still roll back
        return content_hash, outgoing.signer is not None

    def _held(self, source: Source, keeping: Sequence[Source]) -> list[Snapshot]:
        """The records that stay in the file even if this machine would not send them."""
        held = [one.snapshot() for one in keeping]
        if self.existing and source.is_database and not self.export.overwrite:
            with suppress(DamagedError):  # `_check_replaceable` refuses it, with a remedy
                held.append(self.existing.snapshot())
        return held

    def _may_hold_private(self, source: Source) -> bool:
        """Whether the source may have private records, as a commit does, or windows that only those needed."""
        return source.is_local or any(one.format == "database" and not one.version for one in self.sources.all)

    def _format(self) -> FileFormat:
        kept = self.existing.format if self.existing else None
        if kept == "abhi" or kept == "v2" or kept == "backup":
            return self.export.format or kept
        return self.export.format or ("backup" if self.path and self.path.suffix.lower() == ".json" else "abhi")

    def _check_replaceable(
        self, existing: Source, source: Source, replacement: Snapshot, holder: Snapshot | None
    ) -> None:
        assert self.path
        if source.is_local and known_copies.lacks_a_pattern(self.workspace.store, self.path, self.export.redact):
            raise overwrite.was_redacted(self.path)
        if source.is_database:
            overwrite.check_redactions(existing, self.export.redact)
        if holder is None and source.is_local:
            holder = commits.working(self.workspace.store)
        elif holder is None:  # an input that is written over keeps nothing safe
            holder = replacement if any(map(self.path.samefile, self.sources.paths)) else source.snapshot()
        overwrite.check_replaceable(existing, replacement, holder, pullable=source.is_local)

    def _commit(self, commit: Commit | None, root: str, for_part: CommitForPart | None) -> Commit | None:
        """Return the commit that the file names.

        A file with only part of a commit gets neither its id nor its message.
        """
        candidates = (commit, self.existing.commit if self.existing else None)
        commit = next((one for one in candidates if one and one.tree == root), None)
        if commit is None and for_part:
            commit = for_part(root)
        if commit is None:
            return None
        redactor = Redactor(self.export.redact)
        author, message = redactor.text(commit.author), redactor.text(commit.message)
        id = commit.id if (author, message) == (commit.author, commit.message) else ""
        return replace(commit, id=id, author=author, message=message, parents=())


@contextmanager
def writing(workspace: Workspace, destination: Destination, merging: git.Unmerged | None = None) -> Iterator[Output]:
    """Yield the `Output` for a destination. `merging` has the sides that git gave to the merge driver."""
    export = destination if isinstance(destination, Export) else Export(destination)
    if not isinstance(export.to, str | os.PathLike):
        with opened(workspace, vectors=True) as sources:
            yield Output(workspace, export, export.to, None, sources)
        return
    path = usable_path(export.to).absolute()
    before = file_state(path)
    with suppress(_LeftAloneError), replacing(path) as stream:
        with opened(workspace, vectors=True) as sources:  # closed first: Windows cannot replace an open file
            sides = git_sides.open_sides(sources, "the file", merging) if merging else _unmerged(sources, export, path)
            yield (output := Output(workspace, export, stream, path, sources, sides))
        if file_state(path) != before:
            raise OutputChangedError(f"{path} changed while it was being written, so it was left alone", "try again")
        if output.unchanged:
            raise _LeftAloneError
    if output.file:
        output.file.note_written(unchanged=output.unchanged)


@contextmanager
def writing_file_or_notes(workspace: Workspace, destination: Destination) -> Iterator["Output | FolderOutput"]:
    """As `writing`, for the verbs that may write a folder of notes too."""
    from abhi.sharing.write_folder import FolderOutput, destination_folder

    export = destination if isinstance(destination, Export) else Export(destination)
    if folder := destination_folder(export):
        with opened(workspace) as sources:
            yield FolderOutput(workspace, export, folder, sources)
    else:
        with writing(workspace, export) as output:
            yield output


def _unmerged(sources: Sources, export: Export, path: Path) -> Sides | None:
    try:
        return git_sides.open_unmerged(sources, path)
    except (DamagedError, LockedError):
        if export.overwrite and recipients.is_explicit(export):
            return None
        raise
