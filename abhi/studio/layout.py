"""Force-directed layout: edges pull, nodes repel, and a weak pull to the middle holds the pieces together."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from abhi.store.studio_queries import Point

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Plane = NDArray[np.complex64]  # x + yi, in edge lengths

EDGE_LENGTH = 70.0  # in the pixels of an unzoomed drawing
_GOLDEN_ANGLE = 2.39996
_GRAVITY = 0.35
_PAIRS_A_STEP = 250_000  # beyond this, each step repels from a sample of the nodes


def lay_out(
    ids: Sequence[str], ends: Iterable[tuple[str, str]], fixed: Mapping[str, Point], *, physics: bool = True
) -> list[Point]:
    """Return a position for each node, the same for the same input.

    Nodes in `fixed` stay where they are. Without physics the others form a spiral.
    """
    if all(id in fixed for id in ids):
        return [fixed[id] for id in ids]
    import numpy as np

    number = {id: at for at, id in enumerate(ids)}
    pairs = np.array([(number[a], number[b]) for a, b in ends if a != b], dtype=np.intp).reshape(-1, 2)
    rank = np.argsort(_walk(len(ids), pairs.tolist()))
    turn = rank * _GOLDEN_ANGLE if not physics else rank * 2 * np.pi / len(ids)
    reach = np.sqrt(rank + 0.5) if not physics else np.sqrt(len(ids)) * (1 + 0.3 * np.sin(rank * _GOLDEN_ANGLE))
    positions = (reach * np.exp(1j * turn)).astype(np.complex64)
    free = np.array([at for at, id in enumerate(ids) if id not in fixed])
    for id in fixed.keys() & number.keys():
        positions[number[id]] = complex(*fixed[id]) / EDGE_LENGTH
    if physics:
        _settle(positions, pairs, free)
    found = ((round(at.real * EDGE_LENGTH, 1), round(at.imag * EDGE_LENGTH, 1)) for at in positions.tolist())
    return [fixed.get(id, point) for id, point in zip(ids, found, strict=True)]


def _walk(count: int, pairs: list[list[int]]) -> list[int]:
    """The nodes depth first. Starting from a ring in this order leaves few tangles to undo."""
    neighbours: list[list[int]] = [[] for _ in range(count)]
    for a, b in pairs:
        neighbours[a].append(b)
        neighbours[b].append(a)
    seen: dict[int, None] = {}
    waiting = list(reversed(range(count)))
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen[node] = None
            waiting += neighbours[node]
    return list(seen)


def _settle(positions: "Plane", pairs: "NDArray[np.intp]", free: "NDArray[np.intp]") -> None:
    import numpy as np

    count, random = len(positions), np.random.default_rng(0)
    sampled = min(count, max(32, _PAIRS_A_STEP // len(free)))
    here, there = np.concatenate([pairs, pairs[:, ::-1]]).T
    degree = np.bincount(here, minlength=count)
    stiffness = 1 / np.sqrt(np.minimum(degree[here], degree[there]))  # or well-linked nodes collapse into a knot
    for heat in np.geomspace(0.3 * np.sqrt(count) + 0.5, 0.02, 200 if count < 300 else 80):
        sample = positions[random.permutation(count)[:sampled]]
        force = _repulsion(positions[free, None] - sample).sum(axis=1) * (count / sampled)
        span = positions[there] - positions[here]
        pull = span * np.minimum(np.abs(span), 4) * stiffness
        force += (np.bincount(here, pull.real, count) + 1j * np.bincount(here, pull.imag, count))[free]
        force -= _GRAVITY * (positions[free].real * 0.75 + 1.25j * positions[free].imag)  # screens are wide
        if sampled < count:
            force += _neighbour_repulsion(positions, random.random())[free] * 4
        size = np.abs(force) + 1e-6
        positions[free] += force / size * np.minimum(size * 0.3, heat)


def _repulsion(apart: "Plane") -> "Plane":
    import numpy as np

    pushed: Plane = apart * (1 / (apart.real**2 + apart.imag**2 + np.float32(0.02)))
    return pushed


def _neighbour_repulsion(positions: "Plane", offset: float) -> "Plane":
    """Return the repulsion between neighbours in a strip of the plane, which a random sample would miss."""
    import numpy as np

    order = np.lexsort((positions.real, np.floor(positions.imag + offset)))
    force = np.zeros_like(positions)
    for step in (1, 2):
        push = _repulsion(positions[order[step:]] - positions[order[:-step]])
        force[order[step:]] += push
        force[order[:-step]] -= push
    return force
