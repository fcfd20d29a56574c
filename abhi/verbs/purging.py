"""purge: removing text from this machine for good."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import reduce

from msgspec import Struct
from msgspec.structs import replace

from abhi import canonical
from abhi.errors import NotFoundError, WaggleError
from abhi.history import commits, purged, reachable, rewriting
from abhi.model import line as lines
from abhi.model import sides, stand_in
from abhi.model.face import faces
from abhi.model.kinds import ENDS, KINDS, MEMORY_KINDS, NODES, Kind
from abhi.model.record import Record, bury, new_stamp, succeed, unflatten, union
from abhi.remote import registry
from abhi.snapshot import chunk as chunks
from abhi.snapshot.changes import Change, no_changes
from abhi.store.protocol import Store
from abhi.verbs import copies, ignoring, secrets
from abhi.verbs.commits import VIEW_COMMITS
from abhi.verbs.workspace import Workspace
from abhi.views.redaction import Redactor

_SHORTEST_QUOTE = 8

Found = dict[tuple[Kind, str], set[bytes]]  # each record's offending lines, from anywhere on this machine


class Target(Struct, frozen=True):
    kind: Kind
    id: str
    deleted: bool  # False: it has been edited since, so only its earlier versions go


class Purged(Struct, frozen=True, kw_only=True):
    records: list[Target]
    messages: int  # how many commit messages lose matching text
    commits: int  # how many were rewritten
    quoted_in: list[str]  # ids of other records that hold a purged record's text, and stay
    files: list[str]  # that may still hold a copy
    remotes: list[str]
    dry_run: bool


def purge(workspace: Workspace, id: str | None = None, *, matching: str | None = None, dry_run: bool = False) -> Purged:
    """Remove a record, or all that match a pattern, from graph, history, search index and free pages, for good."""
    if (id is None) == (matching is None):
        raise WaggleError("say what to purge", "give an ID or --matching REGEX")
    redactor, store = Redactor([] if matching is None else [matching]), workspace.store
    if any(pattern.search("") for pattern in redactor.patterns):
        raise WaggleError("the pattern matches empty text, so it would purge everything")
    with store.reading() if dry_run else store.writing():
        found = _find(store, _matches(redactor)) if id is None else _find_id(store, id)
        present = {(kind, id): store.graph.lines(kind, [id]).get(id) for kind, id in found}
        targets = [Target(*key, _is_deleted(key[0], line, found[key], redactor)) for key, line in present.items()]
        quoted_in = [] if id is None else _quoted_in(store, found)
        messages = sum(map(redactor.matches, _messages(store))) if redactor.patterns else 0
        rewritten = 0 if dry_run else _erase(workspace, found, present, targets, redactor)
    if not dry_run:
        store.upkeep.compact()
    return Purged(
        records=targets,
        messages=messages,
        commits=rewritten,
        quoted_in=quoted_in,
        files=copies.files(workspace),
        remotes=list(registry.all_remotes(store)),
        dry_run=dry_run,
    )


def _messages(store: Store) -> Iterator[str]:
    yield from (commit.message for commit in rewriting.all_commits(store))
    yield from map(_message_of, store.settings.under(VIEW_COMMITS).values())


def _message_of(view_commit: str) -> str:
    return str(canonical.decode(view_commit.encode())["message"])


def _every_line(store: Store) -> Iterator[tuple[Kind, bytes]]:
    for kind, _, data in rewriting.every_chunk(store, rewriting.all_commits(store)):
        yield from ((kind, line) for line in chunks.split(data))
    yield from ((kind, new) for kind, by_id in store.graph.pending().items() for _, new in by_id.values() if new)
    yield from ((kind, old) for kind, _, old in store.journal.old_lines() if old)


def _find(store: Store, offends: Callable[[bytes], bool]) -> Found:
    found: Found = defaultdict(set)
    for kind, line in _every_line(store):
        if offends(line):
            found[kind, lines.key(line).id].add(line)
    return dict(found)


def _matches(redactor: Redactor) -> Callable[[bytes], bool]:
    def offends(line: bytes) -> bool:
        return any(redactor.fields(fields) != fields for fields in lines.parts(line).all_fields)

    return offends


def _is_deleted(kind: Kind, line: bytes | None, held: set[bytes], redactor: Redactor) -> bool:
    """Whether the record goes. It stays if readers no longer see the text, because it was edited out."""
    shown = faces(kind, line)
    if not redactor.patterns or not shown:
        return True
    return any(redactor.fields(face.fields) != face.fields for face in shown) or (line in held and len(shown) > 1)


def _find_id(store: Store, prefix: str) -> Found:
    """The record may be deleted already, and live on only in history. The id may be that of a conflict's side."""
    graph = store.graph
    shown = [face for kind in MEMORY_KINDS for face in graph.faces(kind, graph.complete(kind, prefix, 2)).values()]
    starts = (prefix, prefix.strip().lower() or prefix, *(face.record for face in shown))
    found = _find(store, lambda line: lines.key(line).id.startswith(starts))
    found = {key: held for key, held in found.items() if key[0] in MEMORY_KINDS}
    found = {key: held for key, held in found.items() if key[1] == prefix} or found
    if not (prefix and found):
        raise NotFoundError(f"no record here has ever had the id {prefix!r}", "`waggle grep TEXT` finds ids")
    if len(found) > 1:
        raise WaggleError(f"{len(found)} records start with {prefix}", "give more of the id")
    ((kind, id),) = found
    returned = stand_in.id_for(id)  # it has the same text, if somebody sent it back with a change
    if graph.lines(kind, [returned]):
        found |= _find(store, lambda line: lines.key(line).id == returned)
    return found


def _quoted_in(store: Store, found: Found) -> list[str]:
    texts = {face.text for (kind, _), held in found.items() for line in held for face in faces(kind, line)}
    needles = [canonical.encode(text)[1:-1] for text in texts if len(text) >= _SHORTEST_QUOTE]
    working = commits.working(store)
    holders = ((kind, lines.key(line).id) for kind in KINDS for line in working.lines_with(kind, needles))
    return [id for kind, id in holders if (kind, id) not in found]


def _erase(
    workspace: Workspace,
    found: Found,
    present: dict[tuple[Kind, str], bytes | None],
    targets: list[Target],
    redactor: Redactor,
) -> int:
    store = workspace.store
    commits.save(store, commits.working(store), workspace.author, "Save work before a purge")
    nodes = store.graph.faces(NODES, [id for kind, id in found if kind == NODES])
    ignoring.outlast(store, workspace.db.parent, nodes.values())
    replacements: dict[bytes, bytes | None] = {}
    written = no_changes()
    for target in targets:
        key = target.kind, target.id
        line = present[key]
        final = _final_line(target, line, found[key], workspace.author, redactor)
        replacements |= dict.fromkeys([*found[key], *filter(None, [line])], final)
        if line and line != final:
            written[target.kind][target.id] = Change(line, final)
        store.journal.forget_records(target.kind, [target.id])
        if target.deleted:
            purged.remember(store, target.kind, [target.id])
        else:
            purged.remember_values(store, target.kind, target.id, _matching_values(found[key], redactor))
    store.graph.write(written, committed=True)
    rewritten = rewriting.rewrite(store, {old: new for old, new in replacements.items() if old != new}, redactor.text)
    for root, commit in store.settings.under(VIEW_COMMITS).items():
        if targets or redactor.matches(_message_of(commit)):
            store.settings.set(VIEW_COMMITS + root, None)
    if targets:  # a weak password can be guessed from its fingerprint
        secrets.forget_allowances(store)
        copies.forget_patterns(store)
    reachable.drop_unreachable(store)
    return rewritten


def _matching_values(held: set[bytes], redactor: Redactor) -> Iterator[bytes]:
    for version in (version for line in held for version in lines.decode(line).versions):
        for name, cell in version.cells:
            fields = unflatten([(name, cell)])
            if redactor.fields(fields) != fields:
                yield cell.value


def _final_line(target: Target, line: bytes | None, held: set[bytes], author: str, redactor: Redactor) -> bytes | None:
    """What takes the place of the record's offending lines, in the graph and in every commit."""
    if target.kind not in MEMORY_KINDS:
        return None if target.deleted else line  # the id of a window or repo spells its name, so no tombstone can stay
    if line and not target.deleted:
        if line not in held:
            return line
        record = lines.decode(line)  # a version that readers see past still carries the text
        return lines.encode(succeed(record, new_stamp(author), sides.read(target.kind, record).sides[0].cells))
    every_version = reduce(union, map(lines.decode, [*held, *filter(None, [line])]))
    return lines.encode(_tombstone(every_version, author, redactor))


def _tombstone(record: Record, author: str, redactor: Redactor) -> Record:
    """A tombstone keeps its scope, unless that is where the text was."""
    buried = bury(record, new_stamp(author))
    (version,) = buried.versions
    scope = tuple((name, cell) for name, cell in version.cells if name[0] in ENDS or _is_clean(cell.value, redactor))
    return Record(record.id, record.created, (replace(version, cells=scope),))


def _is_clean(value: bytes, redactor: Redactor) -> bool:
    text = canonical.decode(value)
    return not (isinstance(text, str) and redactor.matches(text))
