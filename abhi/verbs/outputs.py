"""Writing a memory file. Every verb that writes one comes through here, so every check applies to all."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from abhi.atomic import replacing
from abhi.crypto.audience import Audience
from abhi.crypto.envelope import sealing
from abhi.errors import WaggleError
from abhi.file import formats
from abhi.file.outgoing import Outgoing
from abhi.file.source import FileFormat, Source
from abhi.history import commits
from abhi.model.kinds import Kind
from abhi.paths import file_state, usable_path
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Commit
from abhi.snapshot.survey import Survey, sound_survey
from abhi.verbs import copies, encrypting, overwriting, scoping, secrets
from abhi.verbs.export import Destination, Export, Written
from abhi.verbs.sharing import Share, share
from abhi.verbs.sources import Sources, opened
from abhi.verbs.workspace import Workspace
from abhi.views.redaction import Redactor

CommitForPart = Callable[[str], Commit | None]


class OutputChangedError(WaggleError):
    """Another process wrote the path after we had looked at what it held."""


class Output:
    """A file that is being written. It takes its place only if the `writing` block ends well."""

    def __init__(
        self, workspace: Workspace, export: Export, stream: BinaryIO, path: Path | None, sources: Sources
    ) -> None:
        self.workspace, self.export, self.stream, self.path, self.sources = workspace, export, stream, path, sources
        self.existing = overwriting.open_existing(path, export, sources) if path and file_state(path) else None
        self.sources.paths.clear()
        self.snapshot = Snapshot()  # what `write` wrote
        self.contested: list[tuple[Kind, bytes]] = []  # and its records in conflict

    @cached_property
    def audience(self) -> Audience | None:
        """This may prompt, so read it after opening the inputs and before starting a transaction."""
        inputs = [*filter(None, [self.existing]), *self.sources.all]
        return encrypting.audience_for(self.export, self.workspace.keys, inputs)

    def write(
        self, source: Source, *, holder: Snapshot | None = None, commit_for_part: CommitForPart | None = None
    ) -> Written:
        """Write what may be shared of the source.

        `holder` has all that this machine knows, if that is more than the source. `commit_for_part` gives the
        commit to name when the file's tree is only a part of the source's.
        """
        export, format, audience = self.export, self._format(), self.audience
        if format == "backup" and (export.sign or export.sign_as):
            raise WaggleError("a JSON backup cannot be signed", "write an .abhi file")
        shared, surveyed = self._share(source, sift=self._may_hold_private(source) and holder is None)
        if not surveyed.summary.projects:
            scoping.check_empty_output(export, source, self.existing)
        if self.existing and not export.overwrite:
            self._check_replaceable(self.existing, source, shared.snapshot, holder)
        if self.path and not audience:
            store = self.workspace.store if source.is_local else None
            inputs = () if source.is_database else self.sources.paths
            overwriting.check_new_projects(store, export, self.path, self.existing, surveyed.projects, inputs)
        commit = self._commit(source.commit, shared.snapshot.root, commit_for_part)
        allowed = self._check_secrets(source, shared.snapshot, commit) if source.is_database else 0

        outgoing = Outgoing(
            snapshot=shared.snapshot,
            summary=surveyed.summary,
            text_keys=surveyed.text_keys,
            view=shared.view,
            commit=commit,
            complete=shared.complete,
            weak_edges_below=source.weak_edges_below,
            signer=encrypting.signer_for(export, self.workspace.keys),
            passphrase=encrypting.schema2_passphrase(audience) if format == "v2" else None,
        )
        content_hash = self._emit(outgoing, format)
        if self.path and source.is_local:
            copies.note_written(self.workspace.store, self.path, export.redact)
        self.snapshot, self.contested = shared.snapshot, surveyed.contested
        return Written(
            output_path=str(self.path or "-"),
            format=format,
            content_hash=content_hash,
            summary=surveyed.summary,
            view=shared.view,
            encrypted=audience is not None,
            signed=outgoing.signer is not None,
            ignored=shared.ignored,
            allowed_secrets=allowed,
        )

    def _emit(self, outgoing: Outgoing, format: FileFormat) -> str:
        audience = None if outgoing.passphrase else self.audience
        with sealing(self.stream, audience) if audience else nullcontext(self.stream) as stream:
            content_hash = formats.write(stream, outgoing, format)
        self.stream.flush()  # a full disk shows now, while the caller can still roll back
        return content_hash

    def _may_hold_private(self, source: Source) -> bool:
        """A commit holds private records. Another database of Waggle's may hold windows that only they needed."""
        return source.is_local or any(one.format == "database" and not one.version for one in self.sources.all)

    def _share(self, source: Source, *, sift: bool) -> tuple[Share, Survey]:
        shared = share(
            self.workspace,
            source,
            scoping.chosen_view(self.export, source, self.existing),
            redact=self.export.redact,
            folder=self.path.parent if self.path else None,
            sift=sift,
            databases=[Path(one.name) for one in self.sources.all if one.format == "database"],
        )
        surveyed = sound_survey(shared.snapshot, text_keys=bool(shared.snapshot.vectors.models()))
        return self._share(source, sift=True) if surveyed.holds_private and not sift else (shared, surveyed)

    def _format(self) -> FileFormat:
        kept = self.existing.format if self.existing else None
        if kept == "abhi" or kept == "v2" or kept == "backup":
            return self.export.format or kept
        return self.export.format or ("backup" if self.path and self.path.suffix.lower() == ".json" else "abhi")

    def _check_replaceable(
        self, existing: Source, source: Source, replacement: Snapshot, holder: Snapshot | None
    ) -> None:
        assert self.path
        if source.is_local and copies.lacks_a_pattern(self.workspace.store, self.path, self.export.redact):
            raise overwriting.was_redacted(self.path)
        if holder is None and source.is_local:
            holder = commits.working(self.workspace.store)
        elif holder is None:  # an input that is written over keeps nothing safe
            holder = replacement if any(map(self.path.samefile, self.sources.paths)) else source.snapshot()
        overwriting.check_replaceable(existing, replacement, holder, pullable=source.is_local)

    def _commit(self, commit: Commit | None, root: str, for_part: CommitForPart | None) -> Commit | None:
        """The commit to name. A part of a commit says nothing of the whole: not its id, and not its message."""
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

    def _check_secrets(self, source: Source, snapshot: Snapshot, commit: Commit | None) -> int:
        return secrets.check(
            snapshot,
            self.workspace.store if source.is_local else None,
            texts=[commit.message] if commit else [],
            encrypted=self.audience is not None,
            force=self.export.force,
            remember=self.export.remember_forced,
        )


@contextmanager
def writing(workspace: Workspace, destination: Destination) -> Iterator[Output]:
    export = destination if isinstance(destination, Export) else Export(destination)
    if not isinstance(export.to, str | os.PathLike):
        with opened(workspace, vectors=True) as sources:
            yield Output(workspace, export, export.to, None, sources)
        return
    path = usable_path(export.to).absolute()
    before = file_state(path)
    with replacing(path) as stream:
        with opened(workspace, vectors=True) as sources:  # closed first: Windows cannot replace an open file
            yield Output(workspace, export, stream, path, sources)
        if file_state(path) != before:
            raise OutputChangedError(f"{path} changed while it was being written, so it was left alone", "try again")
