import networkx
import pytest

from abhi.recall.communities import communities


@pytest.mark.parametrize("seed", range(3))
def test_communities_are_as_modular_as_those_of_networkx(seed):
    graph = networkx.planted_partition_graph(8, 25, 0.3, 0.02, seed=seed)
    found = communities([dict.fromkeys(graph[node], 1.0) for node in sorted(graph)])
    theirs = networkx.community.louvain_communities(graph, seed=seed)
    assert networkx.community.modularity(graph, found) > networkx.community.modularity(graph, theirs) - 0.02


def test_nodes_without_edges_stay_alone():
    assert communities([{}, {}]) == [[0], [1]]
    assert communities([]) == []
