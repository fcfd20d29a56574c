"""Communities of a weighted graph, by the Louvain method. A graph library would add a twentieth to the install."""

from collections import defaultdict

Graph = list[dict[int, float]]  # each node's neighbours and weights, in both directions

_LEAST_GAIN = 1e-9


def communities(graph: Graph) -> list[list[int]]:
    """Move nodes to the neighbouring group that raises modularity most, join each group into one node, and repeat."""
    members = [[node] for node in range(len(graph))]
    while len(set(groups := _moved(graph))) < len(graph):
        numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
        joined: Graph = [defaultdict(float) for _ in numbers]
        gathered: list[list[int]] = [[] for _ in numbers]
        for node, group in enumerate(groups):
            gathered[numbers[group]] += members[node]
            for other, weight in graph[node].items():
                joined[numbers[group]][numbers[groups[other]]] += weight
        graph, members = joined, gathered
    return members


def _moved(graph: Graph) -> list[int]:
    """Each node's group, once no single move helps."""
    degrees = [sum(neighbours.values()) for neighbours in graph]
    groups, totals, whole = list(range(len(graph))), list(degrees), sum(degrees)
    settled = not whole
    while not settled:
        settled = True
        for node, neighbours in enumerate(graph):
            own = groups[node]
            totals[own] -= degrees[node]
            edges: dict[int, float] = defaultdict(float, {own: 0.0})
            for other, weight in neighbours.items():
                edges[groups[other]] += weight if other != node else 0.0
            gains = {group: edge - totals[group] * degrees[node] / whole for group, edge in edges.items()}
            best = max(gains, key=gains.__getitem__)
            if gains[best] > gains[own] + _LEAST_GAIN:
                groups[node], settled = best, False
            totals[groups[node]] += degrees[node]
    return groups
