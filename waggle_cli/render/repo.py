"""The results of the `repo` commands."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from abhi.model.graph import Node
from waggle_cli.render import records
from waggle_cli.render.text import count, lines, one_line, paint, short

if TYPE_CHECKING:
    from abhi.verbs.repo.add import AddedToRepo
    from abhi.verbs.repo.init import RepoInitialised
    from abhi.verbs.repo.remove import RemovedFromRepo
    from abhi.verbs.repo.status import RepoStatus
    from abhi.verbs.repo.work_tree import NoteRef

_LISTED = 20


def initialised(done: "RepoInitialised") -> Iterator[str]:
    yield one_line(f"{'Made' if done.created else 'Found'} {done.folder}, for the project {done.project}.")
    if done.note_count:
        yield f"Wrote {count(done.note_count, 'note')}. Remove the old file with `git rm` once everyone has moved over."
    if done.moved:
        yield f"{count(done.moved, 'node')} of your own memory now follow{'s' * (done.moved == 1)} the notes."
    for project, number in sorted(done.other_projects.items()):
        yield one_line(f"Left out {count(number, 'record')} of the project {project!r}.")
    yield from _section(
        "Your own copies of these differ, and are hidden while their notes are checked out:", _refs(done.differing)
    )
    if done.created:
        yield "Commit .waggle. `waggle repo add ID` moves a node there."


def whole(node: Node) -> Iterator[str]:
    """All that a note of this node would make public."""
    yield records.heading(node, *node.tags, *node.aliases)
    yield from (f"    {line}" for line in lines(node.content))
    yield from (one_line(f"    {key}: {value}") for key, value in node.metadata.items())


def candidates(nodes: Sequence[Node]) -> Iterator[str]:
    yield from map(records.heading, nodes)
    yield (
        "Add some with `waggle repo add ID...`." if nodes else "This project has no reviewed node that could be added."
    )


def added(done: "AddedToRepo") -> Iterator[str]:
    yield from (one_line(f"Added {note.path}") for note in done.added)
    yield from (one_line(f"{note.path} is there already") for note in done.already_there)
    if done.allowed_secrets:
        yield paint(f"They hold {count(done.allowed_secrets, 'secret')} that you allowed.", "yellow")


def removed(done: "RemovedFromRepo") -> Iterator[str]:
    for note in done.removed:
        deleted = f", and deleted {note.path}" if note.path else ""
        yield one_line(f"Took {short(note.node_id)} back into your own memory{deleted}")


def status(found: "RepoStatus") -> Iterator[str]:
    yield one_line(f"{count(found.note_count, 'note')} of the project {found.project}, in {found.work_tree}")
    if found.open_conflicts:
        yield paint(f"{count(found.open_conflicts, 'open conflict')}; `waggle conflicts` shows both sides", "yellow")
    yield from _section("Broken, and left out of recall:", [f"{path}: {why}" for path, why in found.broken.items()])
    yield from _section("Not committed:", found.uncommitted)
    yield from _section(
        "Moved from your own memory, and not in this work tree (`waggle repo remove ID` takes one back):",
        _refs(found.missing),
    )


def _refs(notes: "Iterable[NoteRef]") -> list[str]:
    return [f"{short(note.node_id)}  {note.label}" for note in notes]


def _section(title: str, items: Sequence[str]) -> Iterator[str]:
    if items:
        yield title
        yield from (f"  {one_line(item)}" for item in items[:_LISTED])
    if len(items) > _LISTED:
        yield f"  and {len(items) - _LISTED:,} more; --json lists them all"
