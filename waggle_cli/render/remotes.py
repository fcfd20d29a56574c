"""Remotes and transfers, for people and for programs."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import asdict

from waggle_cli.payloads.file_payloads import conflict_keys
from waggle_cli.render.snapshots import conflicts_in_brief
from waggle_cli.render.text import count, one_line, paint, short

if TYPE_CHECKING:
    from abhi.remote.protocol import Progress
    from abhi.remote.registry import Remote
    from abhi.sharing.push_plan import Sent
    from abhi.verbs.sync.remote_readers import RemoteReader, RemoteReaders
    from abhi.verbs.sync.steps import Synced
    from abhi.workspace.merge_in import MergeResult

_LISTED = 8


@contextmanager
def progress() -> "Iterator[Progress | None]":
    """One line on a terminal's standard error, which is gone when the block ends."""
    if not sys.stderr.isatty():
        yield None
        return

    def show(doing: str, done: int, total: int) -> None:
        if total:
            click.echo(f"\r\x1b[K{doing} chunks: {done / total:.0%} ({done:,} of {total:,})", nl=False, err=True)

    try:
        yield show
    finally:
        click.echo("\r\x1b[K", nl=False, err=True)


def described(remote: "Remote") -> str:
    view = remote.view
    limits = {"project": view.project, "agent": view.agent_id, "session": view.session_id, "since": view.since}
    facts = [f"{name} {value}" for name, value in limits.items() if value]
    projects = remote.chosen_projects if remote.for_others and not remote.all_projects else remote.projects or None
    if projects is not None and not view.project:
        facts.insert(0, f"projects {', '.join(projects)}" if projects else "no project chosen yet")
    facts = facts or ["every project"]
    facts += {True: ["for other people"], False: ["for your own machines"], None: []}[remote.for_others]
    facts += ["syncs automatically"] if remote.auto_sync else []
    facts += [] if view.transcripts else ["no turns"]
    facts += [] if view.embeddings else ["no vectors"]
    facts += [f"branch {remote.branch}", "encrypted" if remote.encrypted else "NOT encrypted"]
    return one_line(f"{remote.name}  {remote.url}  ({', '.join(facts)})")


def readers(listed: "RemoteReaders") -> Iterator[str]:
    yield f"Readers of {listed.remote}, whose key has the fingerprint {listed.fingerprint}:"
    if listed.passphrase:
        yield "  whoever knows the passphrase"
    yield from (f"  {_reader(reader)}" for reader in listed.readers)


def rekeyed(result: "RemoteReaders") -> Iterator[str]:
    yield f"Changed the key of {result.remote}."
    yield from (f"Removed {_reader(reader)}" for reader in result.removed)
    yield from readers(result)
    if result.is_file:
        clone = f"waggle clone URL --name {result.remote} --fingerprint {result.fingerprint}"
        yield f"Each other machine accepts the new key with `{clone}`."
    else:
        yield "Other machines move to it at their next sync" + (
            ", by their public key or the new passphrase." if result.passphrase else "."
        )
    yield "Former readers keep what they have read. Take away their access to the place too, or they can disturb it."


def _reader(reader: "RemoteReader") -> str:
    return f"{reader.key}  {reader.name or '(no name here)'}{' (this machine)' if reader.own else ''}"


def synced(result: "Synced") -> Iterator[str]:
    name, pulled, pushed, pruned = result.remote.name, result.pulled, result.pushed, result.pruned
    is_server = result.remote.kind == "server"
    unsent = list(_unsent(result.remote, pushed)) if pushed and result.remote.for_others else []
    if pulled and pulled.changed:
        yield f"{'Would pull' if result.dry_run else 'Pulled'} from {name}: {pulled.changes.describe()}"
    if pushed and pushed.changed:
        yield f"Pushed to {name}: {pushed.changes.describe()}{_projects(pushed.projects)}"
    if not any(part and part.changed for part in (pulled, pushed)):
        waiting = result.pending or unsent or (pushed and pushed.held_back)
        yield "Nothing was exchanged." if waiting else "Already up to date."
    yield from unsent
    if pushed and pushed.ignored:
        yield f".abhiignore kept back {count(pushed.ignored, 'record')}."
    if pushed and pushed.held_back:
        nodes = _some(pushed.held_back, "node")
        yield paint(f"Edits to {nodes} go to {name} once their conflicts are resolved.", "yellow")
    if pushed and pushed.still_shared:
        records, withdraw = _some(pushed.still_shared, "private record"), "push" if is_server else "remote prune"
        yield paint(f"{name} still holds {records}, as sent before.", "yellow")
        yield f"`waggle {withdraw} {name} --withdraw` deletes them there and on other machines, and keeps them here."
    if pushed and pushed.allowed_secrets:
        yield paint(f"Sent {count(pushed.allowed_secrets, 'allowed secret')}.", "yellow")
    if pruned:
        yield f"Wrote {name} anew in {result.bytes_sent:,} bytes, and removed {pruned.removed_bytes:,}."
        if pruned.kept_files:
            kept = count(pruned.kept_files, "file")
            yield paint(
                f"Kept {kept} that a push on its way may need, and that may hold old text; see --all.", "yellow"
            )
    if result.pending:
        pushes = "1 push has" if result.pending == 1 else f"{result.pending:,} pushes have"
        yield paint(f"Pending: {pushes} not wholly arrived at {name}. Sync again later.", "yellow")
    yield from conflicts_in_brief(pulled.conflicts if pulled else [], "`waggle conflicts` shows both sides")


def _unsent(remote: "Remote", pushed: "Sent") -> Iterator[str]:
    """What other people did not get, and how to send it."""
    left, change = pushed.left_out, f"waggle remote set {remote.name}"
    if left.unreviewed:
        how = "`waggle review --accept` with ids or --project sends them next time"
        yield f"Held back {count(left.unreviewed, 'unreviewed node')}; {how}."
    if projects := pushed.unchosen_projects:
        how = f"`{change} --project NAME` sends a project, and --all-projects all"
        if limit := (remote.view.project,) if remote.view.project else remote.projects:
            how = f"{remote.name} was joined for {_named(limit)}"
        yield f"Held back {count(sum(projects.values()), 'node')} of other projects ({_named(projects)}); {how}."
    amounts = [count(left.turns, "conversation turn")] if left.turns else []
    amounts += [f"{count(left.notes_of_work, 'note')} of work"] if left.notes_of_work else []
    if amounts:
        yield f"Held back {' and '.join(amounts)}; if only you read {remote.name}, `{change} --for me` sends them."


def earlier_copies(places: list[str]) -> Iterator[str]:
    """What to say when a record has become private."""
    if places:
        yield paint(f"If it was shared before, it may still be in {_listed(places)}.", "yellow")
        yield "Write those files again. The next sync says whether a remote holds it, and how to withdraw it."


def _some(ids: list[str], noun: str) -> str:
    return f"{count(len(ids), noun)} ({_listed(list(map(short, ids)))})"


def payload(result: "Synced") -> dict[str, Any]:
    return asdict(result) | {
        "remote": result.remote.name,
        "url": result.remote.url,
        "encrypted": result.remote.encrypted,
        "pulled": result.pulled and _pulled(result.pulled),
        "pushed": result.pushed and _pushed(result.pushed),
    }


def _pulled(pulled: "MergeResult") -> dict[str, Any]:
    return asdict(pulled.changes) | {
        "changed": pulled.changed,
        **conflict_keys(pulled.conflicts),
        "commit_id": pulled.commit.id if pulled.commit else None,
    }


def _pushed(pushed: "Sent") -> dict[str, Any]:
    facts = asdict(pushed)
    return asdict(facts.pop("changes")) | facts


def _projects(names: list[str]) -> str:
    return f" ({_named(names)})" if any(names) else ""


def _named(projects: Iterable[str]) -> str:
    return _listed([name or "no project" for name in projects])


def _listed(names: list[str]) -> str:
    more = f", and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(map(one_line, names[:_LISTED])) + more
