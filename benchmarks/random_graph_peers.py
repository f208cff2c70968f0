"""Random graphs and edge swaps as a skilled user of each peer would write them."""

import importlib.util
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

import numpy as np


class Settings(NamedTuple):
    n: int
    links: int
    weights: np.ndarray
    degrees: np.ndarray
    rates: np.ndarray
    #: The global trades that mix a degree sequence as well as jaxnet's chain does.
    trades: int = 0

    @property
    def sizes(self):
        return [self.n // len(self.rates)] * len(self.rates)


class Igraph:
    def __init__(self):
        import igraph

        igraph.set_random_number_generator(None)  # Its own C generator, and not Python's.
        self.Graph, self.n_edges = igraph.Graph, igraph.Graph.ecount
        self.transitivity, self.edges = (
            igraph.Graph.transitivity_undirected,
            igraph.Graph.get_edgelist,
        )

    @staticmethod
    def threads(_):
        return nullcontext()


class NetworKit:
    def __init__(self):
        import networkit

        self.nk, self.n_edges = networkit, networkit.Graph.numberOfEdges
        self.transitivity = networkit.globals.ClusteringCoefficient.exactGlobal
        self.edges = lambda g: list(g.iterEdges())

    @contextmanager
    def threads(self, count):
        """Its threads cost more than they save on small graphs."""
        usual = self.nk.getMaxNumberOfThreads()
        self.nk.setNumberOfThreads(count or usual)
        yield
        self.nk.setNumberOfThreads(usual)


class GraphTool:
    def __init__(self):
        import graph_tool.all as gt

        self.gt, self.n_edges, self.edges = gt, gt.Graph.num_edges, gt.Graph.get_edges
        self.transitivity = lambda g: gt.global_clustering(g)[0]
        self.threads = lambda count: gt.openmp_context(nthreads=count) if count else nullcontext()


def graph_tool():
    return GraphTool() if importlib.util.find_spec("graph_tool") else None


def generators(name, s):
    """By label: the library, a function that draws one graph, and whether its law is ours.

    No peer has the copying model, which races their preferential attachment. Only graph-tool has a
    corrected block model, so that also races the others' plain one.
    """
    ig, nk, gt = Igraph(), NetworKit(), graph_tool()
    G, makers, n, p = ig.Graph, nk.nk.generators, s.n, 2 * s.links / s.n
    degrees, weights, rates, sizes = (
        s.degrees.tolist(),
        s.weights.tolist(),
        s.rates.tolist(),
        s.sizes,
    )

    def traded():
        start = makers.HavelHakimiGenerator(degrees).generate()
        return nk.nk.randomization.GlobalCurveball(start, s.trades, False, False).run().getGraph()

    attachment = {
        "igraph": (ig, lambda: G.Barabasi(n, s.links), False),
        "NetworKit": (nk, lambda: makers.BarabasiAlbertGenerator(s.links, n).generate(), False),
    }
    inside, between = rates[0][:2]
    blocks = {"igraph": (ig, lambda: G.SBM(rates, sizes), name == "block_model")}
    if n < 1000:  # It tries every pair.
        clustered = makers.ClusteredRandomGraphGenerator
        blocks["NetworKit"] = (
            nk,
            lambda: clustered(n, len(sizes), inside, between).generate(),
            False,
        )
    if gt:
        block, counts = np.repeat(range(len(sizes)), sizes), s.rates * np.outer(sizes, sizes)
        propensity = None if name == "block_model" else s.weights
        blocks["graph-tool, with repeated edges"] = (
            gt,
            lambda: gt.gt.generate_sbm(block, counts, propensity),
            False,
        )
    switched = {f"NetworKit, {s.trades} global trades": (nk, traded, False)}
    if n < 1000:  # Half a minute for a million nodes.
        switched["igraph"] = (
            ig,
            lambda: G.Degree_Sequence(degrees, method="edge_switching_simple"),
            True,
        )
    return {
        "gnm": {"igraph": (ig, lambda: G.Erdos_Renyi(n, m=s.links * n), True)},
        "gnp": {
            "igraph": (ig, lambda: G.Erdos_Renyi(n, p=p), True),
            "NetworKit": (nk, lambda: makers.ErdosRenyiGenerator(n, p).generate(), True),
        },
        "degree_sequence": switched,
        "chung_lu": {
            "igraph": (ig, lambda: G.Chung_Lu(weights, loops=False), False),
            "NetworKit": (nk, lambda: makers.ChungLuGenerator(degrees).generate(), False),
        },
        "small_world": {
            "igraph": (ig, lambda: G.Watts_Strogatz(1, n, s.links, 0.1), False),
            "NetworKit": (
                nk,
                lambda: makers.WattsStrogatzGenerator(n, s.links, 0.1).generate(),
                False,
            ),
        },
        "preferential_attachment": attachment,
        "copying": attachment,
        "block_model": blocks,
        "block_model, corrected": blocks,
    }[name]


class Chain(NamedTuple):
    name: str
    unit: str
    library: object
    #: From a length to a graph that far from the observed one.
    run: object

    def transitivity(self, length):
        return self.library.transitivity(self.run(length))


def chains(n_nodes, edges):
    ig, nk, gt = Igraph(), NetworKit(), graph_tool()
    in_igraph, in_networkit = ig.Graph(n_nodes, edges.tolist()), nk.nk.Graph(n_nodes)
    in_networkit.addEdges(tuple(edges.T.astype(np.uint64)))
    random = nk.nk.randomization

    def rewired(trials):
        g = in_igraph.copy()
        g.rewire(int(trials * len(edges)))
        return g

    def switched(trials):
        switching = random.EdgeSwitching(in_networkit, trials, False)
        switching.run()
        return switching.getGraph()

    def traded(trades):
        return random.GlobalCurveball(in_networkit, int(trades), False, False).run().getGraph()

    yield Chain("igraph", "trials per edge", ig, rewired)
    yield Chain("NetworKit switching", "trials per edge", nk, switched)
    yield Chain("NetworKit Curveball", "global trades", nk, traded)
    if gt:
        in_graph_tool = gt.gt.Graph(n_nodes, directed=False)
        in_graph_tool.add_edge_list(edges)

        def shuffled(trials):
            g = in_graph_tool.copy()
            gt.gt.random_rewire(g, n_iter=int(trials * len(edges)), edge_sweep=False)
            return g

        yield Chain("graph-tool", "trials per edge", gt, shuffled)


def memory(observed, drawn):
    """The share of the observed edges that a draw still has: of all, and weighted by degrees."""
    kept = np.isin(
        observed.astype(np.int64) @ [2**32, 1], np.sort(drawn).astype(np.int64) @ [2**32, 1]
    )
    weight = np.bincount(observed.ravel())[observed].prod(1)
    return kept.mean(), np.average(kept, weights=weight)


def length_to_reach(chain, observed, left, runs):
    """The first length at which the peer has no more memory than `left`, give or take 5%."""
    for length in (1, 1.5, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64, 96, 128, 192, 256):
        drawn = (np.array(chain.library.edges(chain.run(length))) for _ in range(min(runs, 300)))
        if (np.mean([memory(observed, edges) for edges in drawn], axis=0) <= 1.05 * left).all():
            return length
    raise AssertionError(f"{chain.name} does not forget the graph.")
