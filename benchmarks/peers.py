"""The sampling study as a skilled user of each peer would write it.

Run as a script, this is the whole igraph process that `jaxnet study` races.
"""

import gzip
import sys
import warnings

import numpy as np

STATISTICS = ["n_edges", "transitivity", "assortativity", "largest_component"]


def choose(rng, count, p):
    """The indices kept; at a low rate it is cheaper to draw their number first."""
    if p < 0.05:
        return rng.choice(count, rng.binomial(count, p), replace=False, shuffle=False)
    return np.flatnonzero(rng.random(count) < p)


class Igraph:
    def __init__(self, n_nodes, edges):
        import igraph

        self.graph = igraph.Graph(n_nodes, edges)

    def induced(self, nodes):
        return self.measure(self.graph.induced_subgraph(nodes.tolist()))

    def incident(self, edges):
        return self.measure(self.graph.subgraph_edges(edges.tolist()))

    @staticmethod
    def measure(g):
        largest = max(g.connected_components().sizes(), default=0)
        return g.ecount(), g.transitivity_undirected(), g.assortativity_degree(), largest


class NetworKit:
    def __init__(self, n_nodes, edges):
        import networkit

        if len(edges) < 10**5:  # Its threads cost more than they save on small graphs.
            networkit.setNumberOfThreads(1)
        self.nk, self.n_nodes, self.edges = networkit, n_nodes, edges.astype(np.int64)

    def induced(self, nodes):
        index = np.full(self.n_nodes, -1)
        index[nodes] = np.arange(len(nodes))
        u, v = index[self.edges.T]
        kept = (u >= 0) & (v >= 0)
        return self.measure(len(nodes), u[kept], v[kept])

    def incident(self, edges):
        return self.measure(self.n_nodes if len(edges) else 0, *self.edges[edges].T.copy())

    def measure(self, n_nodes, u, v):
        if not len(u):
            return 0, np.nan, np.nan, min(n_nodes, 1)
        g = self.nk.Graph(n_nodes)
        g.addEdges((u, v))
        # NetworKit's own assortativity takes each edge in one direction, which is another number.
        degree = np.bincount(np.concatenate([u, v])).astype(float)
        mean, square = (degree**2).sum() / (2 * len(u)), (degree**3).sum() / (2 * len(u))
        spread = square - mean**2
        assortativity = (degree[u] @ degree[v] / len(u) - mean**2) / spread if spread else np.nan
        sizes = self.nk.components.ConnectedComponents(g).run().getComponentSizes()
        transitivity = self.nk.globals.ClusteringCoefficient.exactGlobal(g) if mean > 1 else np.nan
        return len(u), transitivity, assortativity, max(sizes.values())


class Networkx:
    def __init__(self, n_nodes, edges):
        import networkx

        self.nx, self.edges, self.graph = networkx, edges, networkx.empty_graph(n_nodes)
        self.graph.add_edges_from(edges.tolist())

    def induced(self, nodes):
        return self.measure(self.graph.subgraph(nodes.tolist()).copy())

    def incident(self, edges):
        return self.measure(self.nx.Graph(self.edges[edges].tolist()))

    def measure(self, g):
        with warnings.catch_warnings(action="ignore"):
            assortativity = self.nx.degree_assortativity_coefficient(g) if g.size() else np.nan
        has_path = any(degree > 1 for _, degree in g.degree)
        transitivity = self.nx.transitivity(g) if has_path else np.nan
        largest = max(map(len, self.nx.connected_components(g)), default=0)
        return g.size(), transitivity, assortativity, largest


if __name__ == "__main__":
    import igraph

    with gzip.open(sys.argv[1], "rt") as file:
        whole = igraph.Graph.TupleList(map(str.split, file)).simplify()
    peer, rng = Igraph(whole.vcount(), whole.get_edgelist()), np.random.default_rng(0)
    for p in np.arange(1, 10) / 10:
        values = [peer.induced(choose(rng, whole.vcount(), p)) for _ in range(1000)]
        print(p, np.mean(values, axis=0), np.quantile(values, [0.025, 0.975], axis=0))
