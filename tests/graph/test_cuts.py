import itertools

import networkx as nx
import pytest

from fastk2.graph.cuts import Cuts


@pytest.mark.parametrize("seed", range(30))
def test_the_neighbours_on_paths_are_those_still_connected_to_the_end(seed):
    graph = nx.gnm_random_graph(12, 6 + seed % 12, seed)
    cuts = Cuts([set(graph[node]) for node in range(12)])
    for start, end in itertools.permutations(graph, 2):
        reached = nx.node_connected_component(nx.restricted_view(graph, [start], []), end)
        assert set(cuts.towards(start, end)) == set(graph[start]) & reached - {end}
