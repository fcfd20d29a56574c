"""What this machine knows of a file that others write too, and how that limits the next write of it."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from abhi import git
from abhi.crypto.audience import Audience, new_audience, same_readers
from abhi.errors import WaggleError
from abhi.file.outgoing import Outgoing
from abhi.file.source import FileFormat, Source
from abhi.remote import registry
from abhi.sharing import approved_readers, rejected_changes
from abhi.sharing.options import Export
from abhi.sharing.overwrite import redactions_of
from abhi.sharing.recipients import is_explicit
from abhi.sharing.rejected_changes import Screened, SeenVersions, Updates
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.validate import require_valid
from abhi.views.redaction import Redactor
from abhi.workspace import pulled_projects
from abhi.workspace.sources import Sources
from abhi.workspace.workspace import Workspace


def note_read(workspace: Workspace, path: Path, source: Source) -> None:
    """Remember the readers of a file that was taken in, and in a git work tree the versions that it held."""
    if source.is_database or not path.is_file():  # a pipe is no place to remember
        return
    approved_readers.note_read(workspace.store, path, source.audience)
    if git.work_tree_of(path):
        SeenVersions(workspace.store, path).note(source.snapshot())


def is_remote(workspace: Workspace, path: Path) -> bool:
    remotes = registry.all_remotes(workspace.store).values() if workspace.has_store else ()
    return any(remote.kind == "file" and Path(remote.url).resolve() == path.resolve() for remote in remotes)


class SharedFile:
    """The checks and bookkeeping for one write to a path. `existing` is the file that is there, if readable."""

    def __init__(self, workspace: Workspace, export: Export, path: Path, existing: Source | None) -> None:
        self._workspace, self._export, self._path, self._existing = workspace, export, path, existing
        self._in_git = git.work_tree_of(path) is not None
        self._versions: tuple[SeenVersions, Updates] | None = None
        self._audience: Audience | None = None
        self._notes_readers = False
        self._projects: set[str] = set()  # that the user chose, so that a pull may take them too

    def checked_audience(self, source: Source, audience: Audience | None) -> Audience | None:
        """The audience to encrypt for. One that comes from the file must be approved, and gets a new file key."""
        workspace, export, existing = self._workspace, self._export, self._existing
        explicit = is_explicit(export)
        inherited = bool(existing and existing.encrypted and not explicit)
        is_plain_unasked = audience is None and not explicit and (existing or self._in_git)
        if source.is_database and (inherited or is_plain_unasked):
            approved = approved_readers.load(workspace.store, self._path) if workspace.has_store else None
            approved_readers.check(approved, audience, self._path, workspace.keys, export.usual_recipients)
        # Anyone can write to public keys and keep the file key. A remote's machines know it by that key, though.
        if inherited and audience and not audience.has_passphrase and not is_remote(workspace, self._path):
            audience = new_audience(recipients=audience.recipients)
        self._audience, self._notes_readers = audience, source.is_local or (explicit and workspace.has_store)
        return audience

    def without_rejected(self, source: Source, outgoing: Snapshot, sources: Sources) -> Screened:
        """What to write, less the changes that git has taken back."""
        export, screened = self._export, Screened(outgoing)
        if not (self._in_git and source.is_local):
            return screened
        seen, redactor = SeenVersions(self._workspace.store, self._path), Redactor(export.redact)
        is_new = not (self._existing or self._path.exists() or git.was_ever_committed(self._path))
        if not is_new and (file := self._checked_out(sources)) is not None:
            screened = rejected_changes.screen(seen, outgoing, file, source.snapshot(), export.resend, redactor)
        if self._workspace.by_person and (export.project or export.everything):
            sent = [export.project] if export.project else require_valid(outgoing).projects
            self._projects = pulled_projects.ids_of(outgoing, sent)
        self._versions = seen, seen.updates(screened, afresh=is_new)
        return screened

    def _checked_out(self, sources: Sources) -> Snapshot | None:
        """The file's records. If it was deleted or is damaged, those of git's copy. None if neither can be read."""
        with suppress(WaggleError):
            if self._existing and not self._existing.damage():
                return self._existing.snapshot()
        with suppress(WaggleError):
            if data := git.committed(self._path):
                committed = sources.open_version(str(self._path), data)
                return None if committed.damage() else committed.snapshot()
            return None if self._path.exists() else Snapshot()
        return None

    def is_unchanged(self, outgoing: Outgoing, format: FileFormat) -> bool:
        """Whether the file says all that already. Writing it would only show git a change, or drop a signature."""
        export, existing = self._export, self._existing
        if not existing or export.overwrite or export.embeddings or existing.snapshot().root != outgoing.snapshot.root:
            return False
        view = existing.view
        if export.for_others is None:  # whom it is for may follow from its place alone
            view = replace(view, for_others=outgoing.view.for_others)
        return (
            (existing.format, view, redactions_of(existing)) == (format, outgoing.view, outgoing.redactions)
            and self._has_same_readers(existing, outgoing)
            and self._may_keep_commit(existing, outgoing)
            and self._is_signed_as_asked(existing, outgoing)
            and not existing.damage()
        )

    def _has_same_readers(self, existing: Source, outgoing: Outgoing) -> bool:
        if existing.passphrase or outgoing.passphrase:  # the reference's encryption
            return existing.passphrase == outgoing.passphrase
        if existing.audience and self._audience:
            return same_readers(existing.audience, self._audience)
        return existing.audience is self._audience

    def _may_keep_commit(self, existing: Source, outgoing: Outgoing) -> bool:
        """Whether the file's commit can stay. Its message may hold text that has since been redacted or purged."""
        held, ours = existing.commit, outgoing.commit
        if held and ours and held.author == ours.author and held.message != ours.message:
            return False
        return not (held and any(map(Redactor(self._export.redact).matches, (held.author, held.message))))

    def _is_signed_as_asked(self, existing: Source, outgoing: Outgoing) -> bool:
        """Whether the file's signature will do. --sign takes any trusted one, and --sign-as only that identity's."""
        try:
            verdict = existing.signer()
        except WaggleError:
            return False
        if outgoing.signer is None:
            return True
        wanted = str(outgoing.signer.public) if self._export.sign_as else None
        return bool(verdict and verdict.trusted and wanted in (None, verdict.key))

    def note_written(self, *, unchanged: bool) -> None:
        """Record the write. Call it once the file is in place, or unwritten versions would count as rejected."""
        if self._versions:
            seen, updates = self._versions
            seen.save(updates)
            pulled_projects.remember(self._workspace.store, self._path, self._projects)
        if self._notes_readers:
            audience = (unchanged and self._existing and self._existing.audience) or self._audience
            approved = approved_readers.of(audience) if audience else None
            approved_readers.save(self._workspace.store, self._path, approved)
