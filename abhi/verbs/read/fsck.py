"""fsck: check that a file or the database is intact."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from abhi import background, canonical, conflicts
from abhi.crypto.credentials import LockedError
from abhi.crypto.keys import Keys
from abhi.crypto.verdict import Verdict
from abhi.errors import REPAIR_HINT, DamagedError, WaggleError
from abhi.file.source import Source
from abhi.model.kinds import NODES
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Commit, Summary
from abhi.snapshot.validate import ValidationReport, validate
from abhi.workspace.sources import Ref, notes_named, opened
from abhi.workspace.verify import UntrustedError, signer_of
from abhi.workspace.workspace import Workspace

if TYPE_CHECKING:
    from abhi.workspace.note_sources import NotesRead

_LISTED = 5
_SALVAGE = "get another copy, or recover what is intact with `waggle fsck FILE --salvage -o NEW`"
_REWRITE = "write it again with `waggle convert`"


class Checked(Struct, frozen=True, kw_only=True):
    """The result of `fsck`."""

    input_path: str
    valid: bool
    errors: list[str]
    warnings: list[str] = []
    hint: str = ""  # what to do about the errors
    version: str = ""
    content_hash: str = ""
    summary: Summary = Summary()  # of the parts that are whole
    dangling_edges: list[str] = []
    embedding_count: int = 0
    encrypted: bool = False
    signature: Verdict | None = None


class Demands(Struct, frozen=True):
    """What CI may ask of a file besides being whole. The workspace's keys say whether it must be signed."""

    no_conflicts: bool = False
    no_secrets: bool = False
    allowed_records: Sequence[str] = ()  # ids, or their starts, of records whose secrets are meant to be there
    no_contradictions: bool = False  # loads the model, to find them by meaning
    against: str = ""  # for a folder of notes: the git commit whose policy applies, and from which deletions count


def fsck(workspace: Workspace, source: Ref = None, demands: Demands | None = None) -> Checked:
    """Check hashes, structure, references and signature. Without a source, check the database and its history.

    A folder of notes must also meet the policy in its config.toml.
    """
    try:
        if notes := _notes(workspace, source, may_be_gone=bool(demands and demands.against)):
            return _check_notes(workspace, notes, demands or Demands())
        if source is None:
            return _meets(workspace, demands, *_check_database(workspace))
        with opened(workspace) as sources:
            return _meets(workspace, demands, *_check_source(sources.open(source), workspace.keys))
    except DamagedError as error:
        name = workspace.db if source is None else source if isinstance(source, str | os.PathLike) else "standard input"
        return Checked(input_path=os.fspath(name), valid=False, errors=[str(error)], hint=error.hint)


def why_locked(workspace: Workspace, file: str) -> str:
    """Why an encrypted file cannot be opened here. Empty for any other file."""
    try:
        with suppress(DamagedError), opened(workspace) as sources:
            if os.path.isfile(file) and (source := sources.open(file)).encrypted:  # noqa: PTH113 (it never raises)
                source.snapshot()
    except LockedError as error:
        return str(error)
    except ModuleNotFoundError:
        return "this installation cannot decrypt; the pre-commit hook waggle-fsck-full can"
    return ""


def _notes(workspace: Workspace, source: Ref, *, may_be_gone: bool) -> "NotesRead | None":
    try:
        return notes_named(workspace, source, may_be_gone=may_be_gone, as_named_here=False)
    except WaggleError as error:  # a symbolic link in the folder's place is a finding
        raise DamagedError(str(error), error.hint) from None


def _check_notes(workspace: Workspace, notes: "NotesRead", asked: Demands) -> Checked:
    from abhi.verbs.repo.check import check_folder, with_paths

    found = check_folder(notes, asked.against)
    demands = Demands(
        no_conflicts=asked.no_conflicts or found.policy.no_conflicts,
        no_secrets=asked.no_secrets or found.policy.no_secrets,
        allowed_records=[*asked.allowed_records, *found.policy.allow],
        no_contradictions=asked.no_contradictions or found.policy.no_contradictions,
    )
    source = replace(notes.source(), snapshot=lambda: notes.snapshot)  # its broken notes are errors here
    keys = replace(workspace.keys, require_signature=False)  # git signs commits; a note has no signature
    checked = _meets(workspace, demands, *_check_source(source, keys))
    errors = found.errors + with_paths(notes, checked.errors)
    hint = "change those notes; `waggle resolve` settles a conflict, and a secret must be revoked too" if errors else ""
    return replace(checked, valid=not errors, errors=errors, warnings=found.warnings, hint=hint)


def _check_source(source: Source, keys: Keys) -> tuple[Checked, Snapshot, ValidationReport, Commit | None]:
    damage = background.start(source.damage)
    try:
        snapshot = source.snapshot()
        report = validate(snapshot)
    finally:
        broken = damage()
    findings = [(error, _SALVAGE) for error in broken + report.problems]
    if not findings and source.summary not in (None, report.summary):
        findings.append(("the manifest's counts do not match the records", _REWRITE))
    if source.commit and source.commit.tree != snapshot.root:
        findings.append(("the manifest's commit is of other records", _REWRITE))
    if report.dangling:
        findings.append((_dangling(report.dangling), "pull it where those nodes are, then `waggle commit -o` again"))
    signature = None
    try:
        signature = signer_of(source, keys)
    except (DamagedError, UntrustedError) as error:
        findings.append((str(error), error.hint))
    checked = Checked(
        input_path=source.name,
        valid=not findings,
        errors=[error for error, _ in findings],
        hint=findings[0][1] if findings else "",
        version=source.version,
        content_hash=source.content_hash or snapshot.content_hash,
        summary=report.summary,
        dangling_edges=report.dangling,
        embedding_count=source.vector_count(),
        encrypted=source.encrypted,
        signature=None if broken else signature,  # it vouches for the members only if they match the manifest
    )
    return checked, snapshot, report, source.commit


def _meets(
    workspace: Workspace,
    demands: Demands | None,
    checked: Checked,
    snapshot: Snapshot,
    report: ValidationReport,
    commit: Commit | None = None,
) -> Checked:
    if demands is None or not checked.valid:
        return checked
    findings = []
    if demands.no_conflicts and checked.summary.conflict_count:
        listed = conflicts.describe(report.contested, partial(snapshot.find, NODES))
        findings += [(f"open conflict {one.id}", "`waggle conflicts FILE` shows both sides") for one in listed]
    if demands.no_contradictions:
        findings += [(found, "correct one of the two") for found in _contradictions(workspace, snapshot)]
    if demands.no_secrets:
        from abhi.sharing import secret_scan

        allowed = tuple(filter(None, demands.allowed_records))
        exposed = [secret for secret in secret_scan.find(snapshot) if not secret.record_id.startswith(allowed)]
        exposed += secret_scan.find_in_message(commit.message) if commit else []
        findings += [(f"secret: {one}", "revoke it, then `waggle purge ID`; or give --allow ID") for one in exposed]
    return replace(
        checked, valid=not findings, errors=[error for error, _ in findings], hint=findings[0][1] if findings else ""
    )


def _contradictions(workspace: Workspace, snapshot: Snapshot) -> Iterator[str]:
    from abhi.verbs.exchange.conflicts import with_reason
    from abhi.workspace.file_contradictions import with_contradictions

    judged = with_contradictions(workspace, snapshot)
    for found in map(with_reason, conflicts.describe(conflicts.contested(judged), partial(judged.find, NODES))):
        if found.cause == "contradiction":
            nodes = " and ".join(side.id for side in found.sides)
            yield f"the nodes {nodes} contradict each other: {found.reason or found.label}"


def _check_database(workspace: Workspace) -> tuple[Checked, Snapshot, ValidationReport]:
    from abhi.history import commits, integrity

    store = workspace.store
    with store.reading(), _finding_malformed(workspace):
        errors = store.damage()
        snapshot = commits.working(store)
        report = validate(snapshot)
        errors += report.problems or integrity.graph_damage(store, snapshot, report.summary)
        errors += integrity.history_damage(store, snapshot)
    checked = Checked(
        input_path=store.name,
        valid=not errors,
        errors=errors,
        warnings=[f"{_dangling(report.dangling)}; they stay hidden until it arrives"] if report.dangling else [],
        hint=repair_hint(workspace) if errors else "",
        content_hash=snapshot.content_hash,
        summary=report.summary,
        dangling_edges=report.dangling,
        embedding_count=store.vectors.count(),
    )
    return checked, snapshot, report


@contextmanager
def _finding_malformed(workspace: Workspace) -> Iterator[None]:
    """Report an unparsable line as damage. Readers do not expect one, since lines are checked when written."""
    try:
        yield
    except canonical.MALFORMED as error:
        message = f"{workspace.store.name} is damaged: a record is malformed: {error}"
        raise DamagedError(message, repair_hint(workspace)) from None


def repair_hint(workspace: Workspace) -> str:
    """What to do about damage in the workspace's database."""
    return "restore a backup of the PostgreSQL database" if workspace.url else REPAIR_HINT


def _dangling(ids: list[str]) -> str:
    return f"edges point at a node that is not there: {', '.join(ids[:_LISTED])}{' and more' * (len(ids) > _LISTED)}"
