"""Looking up a commit's records through the working graph's indexes, so that its diff scans nothing."""

from collections.abc import Iterable

from abhi.history import commits
from abhi.model import line as lines
from abhi.model.kinds import EDGES, ENDS, KINDS, Kind
from abhi.snapshot import changes
from abhi.snapshot.index import ScanningIndex
from abhi.snapshot.snapshot import Snapshot
from abhi.store.protocol import Store


class CommitIndex:
    """A `RecordIndex` for one snapshot at a time. `move_to` costs as much as the difference between the two."""

    def __init__(self, store: Store) -> None:
        self._graph, self._snapshot = store.graph, commits.working(store)
        self._differing: dict[Kind, dict[str, bytes | None]] = {kind: {} for kind in KINDS}

    def move_to(self, snapshot: Snapshot) -> None:
        for kind, by_id in changes.between(self._snapshot, snapshot).items():
            self._differing[kind].update((id, change.new) for id, change in by_id.items())
        self._snapshot = snapshot

    def lines(self, kind: Kind, ids: Iterable[str]) -> dict[str, bytes]:
        wanted, differing = set(ids), self._differing[kind]
        same = self._graph.lines(kind, (id for id in wanted if id not in differing))
        return same | {id: line for id in wanted if (line := differing.get(id))}

    def edge_lines_at(self, node_ids: Iterable[str]) -> dict[str, bytes]:
        ends, differing = set(node_ids), self._differing[EDGES]
        found = {id: line for id, line in self._graph.edge_lines_at(ends).items() if id not in differing}
        for id, line in differing.items() if ends else ():
            if line and not ends.isdisjoint(map(lines.parts(line).fields.get, ENDS)):
                found[id] = line
        return found

    def node_runs(self, projects: Iterable[str]) -> Iterable[list[bytes]]:
        return ScanningIndex(self._snapshot).node_runs(projects)
