"""Race the other designs, the paths, the centralities and Louvain against igraph loops."""

import importlib.util
import math
import subprocess
import sys
import warnings
from functools import partial

import harness
import igraph as ig
import numpy as np
from harness import against, median_time, peak_gb, seconds, timed
from peers import STATISTICS, Igraph, choose

NETWORKS = ("karate", "HuRI", "cond-mat", "power grid")
SECONDS_PER_PEER = 1.5


class Sampler:
    """Each design as an igraph user would write it; every method gives one sample."""

    def __init__(self, g):
        self.n, self.edges, self.rng = g.n_nodes, g.edges, np.random.default_rng(0)
        self.graph = ig.Graph(g.n_nodes, g.edges)
        self.degree = np.array(self.graph.degree())

    def some(self, count):
        return self.rng.choice(self.n, count, replace=False).tolist()

    def star(self):
        tested = self.rng.random(self.n) < 0.1
        return self.graph.subgraph_edges(np.flatnonzero(tested[self.edges].any(1)).tolist())

    def snowball(self):
        return self.graph.induced_subgraph(set().union(*self.graph.neighborhood(self.some(3), 3)))

    def walk(self):
        crossed = self.graph.random_walk(self.some(1)[0], self.n // 2, return_type="edges")
        return self.graph.subgraph_edges(set(crossed))

    def traceroute(self):
        ends = self.some(5 + self.n // 10)
        paths = (self.graph.get_shortest_paths(s, ends[5:], output="epath") for s in ends[:5])
        return self.graph.subgraph_edges(
            {edge for routes in paths for route in routes for edge in route}
        )

    def missing_edges(self):
        return self.graph.subgraph_edges(choose(self.rng, len(self.edges), 0.8).tolist(), False)

    def false_edges(self):
        true, pairs = len(self.edges), math.comb(self.n, 2)
        count = self.rng.poisson(0.1 * true / (pairs - true) * self.n**2 / 2)
        seen = self.missing_edges()
        seen.add_edges(self.rng.integers(0, self.n, (count, 2)))
        return seen.simplify()

    def false_nodes(self):
        count = round(0.05 * self.n)
        links = self.rng.poisson(count * self.degree.mean())
        seen = self.graph + count
        seen.add_edges(
            np.column_stack(
                [self.n + self.rng.integers(0, count, links), self.rng.integers(0, self.n, links)]
            )
        )
        seen.delete_vertices(choose(self.rng, self.n, 0.1).tolist())
        return seen.simplify()


def designs(n_nodes):
    from jaxnet import designs as d

    return {
        "star": d.Star(0.1),
        "snowball": d.Snowball(3, waves=3),
        "walk": d.RandomWalk(n_nodes // 2),
        "traceroute": d.Traceroute(5, n_nodes // 10),
        "missing_edges": d.EdgeNoise(0.2),
        "false_edges": d.EdgeNoise(0.2, spurious_share=0.1),
        "false_nodes": d.NodeNoise(0.1, 0.05),
    }


def cell(ours, theirs, target):
    return f"{seconds(ours)}; {against(target, theirs.wall / ours.wall)}"


def race_designs(name):
    import jaxnet as jn

    g, row = harness.network(name), {}
    sampler = Sampler(g)
    warnings.simplefilter("ignore", RuntimeWarning)  # igraph warns of each unreachable target.
    for method, design in designs(g.n_nodes).items():
        replicates = 192 if method.startswith("false") and g.n_nodes > 100 else 2048
        run = partial(
            jn.study, graph=g, designs=design, statistics=STATISTICS, replicates=replicates
        )
        edges = run(0).values["n_edges"][0]
        ours = median_time(run, 3).per(replicates)

        def loop(count, method=method):
            return [Igraph.measure(getattr(sampler, method)())[0] for _ in range(count)]

        count = max(round(0.5 * 5 / timed(partial(loop, 5))[1].wall), 40)
        their_edges, theirs = timed(partial(loop, count))
        # Ties between routes, and a false edge on a lost one, are settled in different ways.
        margin = 4 * edges.std() * (1 / count + 1 / replicates) ** 0.5 + 0.05 * edges.mean()
        assert abs(np.mean(their_edges) - edges.mean()) < margin, method
        row[method] = cell(ours, theirs.per(count), 10)
    return row


def race_statistics(name, p):
    """On induced samples at this rate, with the subgraph made on both sides."""
    import jaxnet as jn

    g, stats = harness.network(name), jn.stats
    whole, design, grid = ig.Graph(g.n_nodes, g.edges), jn.designs.Induced(p), name == "power grid"
    small, row = g.n_nodes < 1000, {}
    whole.es["length"] = lengths = np.random.default_rng(0).uniform(0.2, 1, g.n_edges)

    def unit(vector):
        return np.array(vector) / np.linalg.norm(vector)

    # (ours, igraph's, replicates, target)
    races = {
        "mean path length": (
            stats.mean_path_length,
            ig.Graph.average_path_length,
            6,
            2 if grid else 10,
        ),
        "closeness": (
            partial(stats.closeness, within_component=True),
            ig.Graph.closeness,
            6,
            2 if grid else 10,
        ),
        "betweenness": (stats.betweenness, ig.Graph.betweenness, 1, 1 if grid else 3),
        "mean length, weighted": (
            partial(stats.mean_path_length, length=lengths),
            partial(ig.Graph.average_path_length, weights="length"),
            3,
            None,
        ),
        "betweenness, weighted": (
            partial(stats.betweenness, length=lengths),
            partial(ig.Graph.betweenness, weights="length"),
            1,
            None,
        ),
        "pagerank": (stats.pagerank, ig.Graph.pagerank, 256, 3),
        "eigenvector": (stats.eigenvector, lambda s: unit(s.eigenvector_centrality()), 256, 3),
        "louvain": (
            lambda b: stats.louvain(0, b).modularity,
            lambda s: s.community_multilevel().modularity,
            32,
            1,
        ),
    }
    warnings.simplefilter("ignore", RuntimeWarning)  # igraph warns of each disconnected graph.
    for statistic, (function, peer, replicates, target) in races.items():
        if "weighted" in statistic and g.n_nodes > 5000:  # igraph would take minutes.
            row[statistic] = "-"
            continue
        replicates = 2048 if g.n_nodes < 200 else 256 if small else replicates

        def run(_, function=function, replicates=replicates):
            return np.asarray(function(design.sample(0, g, replicates)))

        values = run(0)
        ours = median_time(run, 3 if small else 1).per(replicates)
        masks, answers, theirs = (
            np.asarray(design.sample(0, g, replicates).node_mask),
            [],
            np.zeros(2),
        )
        while len(answers) < replicates and theirs[0] < SECONDS_PER_PEER:
            nodes = np.flatnonzero(masks[len(answers)]).tolist()
            answer, spent = timed(
                lambda nodes=nodes, peer=peer: peer(whole.induced_subgraph(nodes))
            )
            answers.append(answer)
            theirs += spent
        if statistic == "louvain":
            gap = np.nanmean(values[: len(answers)] - answers)
            assert abs(gap) < 0.005, gap
        else:
            unique = np.ones(replicates, bool)
            if statistic == "eigenvector":
                unique = stats.eigenvector(design.sample(0, g, replicates), return_unique=True)[1]
            for value, mask, answer, check in zip(
                values, masks, answers, np.asarray(unique), strict=False
            ):
                if check:
                    np.testing.assert_allclose(
                        value[mask] if value.ndim else value,
                        answer,
                        1e-7,
                        1e-7 if statistic == "eigenvector" else 0,
                        err_msg=statistic,
                    )
        row[statistic] = cell(ours, harness.Time(*theirs).per(len(answers)), target)
    return row | {"peak GB": f"{peak_gb():.2f}"}


def race_little_ball_of_fur():
    """Samples of 30% of HuRI's largest component, and their edge counts, on its faster backend."""
    import littleballoffur as fur
    import networkit as nk
    import networkx as nx

    import jaxnet as jn

    whole = harness.network("HuRI").to_networkx()
    whole = whole.subgraph(max(nx.connected_components(whole), key=len))
    whole, d = nx.convert_node_labels_to_integers(whole), jn.designs
    g, size = jn.Graph.from_networkx(whole), round(0.3 * len(whole))
    backends = (
        (whole, nx.Graph.number_of_edges),
        (nk.nxadapter.nx2nk(whole), nk.Graph.numberOfEdges),
    )
    pairs = {
        "RandomNode": d.Induced(size=size),
        "RandomEdge": d.Incident(size=size),
        "SnowBall": d.Snowball(size=size, contacts=50),
        "RandomWalk": d.RandomWalk(size=size, induced=True),
        "MetropolisHastingsRandomWalk": d.RandomWalk(size=size, induced=True, method="metropolis"),
        "RandomWalkWithRestart": d.RandomWalk(size=size, induced=True, restart=0.1),
    }
    row = {}
    for name, design in pairs.items():
        run = partial(jn.study, graph=g, designs=design, statistics="n_edges", replicates=1024)
        edges, times = run(0).values["n_edges"][0], []
        for graph, count in backends:
            sampler = partial(getattr(fur, f"{name}Sampler"), size)
            counts, spent = timed(
                lambda s=sampler, x=graph, c=count: [c(s(seed=i).sample(x)) for i in range(10)]
            )
            # Its snowball ends with the front of a queue, and ours with a uniform part of a wave.
            if name != "SnowBall":
                assert abs(np.mean(counts) / edges.mean() - 1) < 0.1, (name, counts, edges.mean())
            times.append(spent.per(10))
        row[name] = cell(median_time(run, 3).per(1024), min(times), None)
    return row


def interfaces():
    """The first call, then the time per replicate, on samples of the power grid."""
    import jax

    import jaxnet as jn

    g, stats, some = harness.network("power grid").prepare(), jn.stats, jn.designs.Induced(0.8)
    works = {
        "walk": (designs(g.n_nodes)["walk"], stats.n_edges, 1024),
        "false edges": (jn.designs.EdgeNoise(0.2, 5e-5), stats.transitivity, 1024),
        "mean path length": (some, stats.mean_path_length, 16),
        "betweenness": (some, stats.betweenness, 4),
        "pagerank": (some, stats.pagerank, 256),
        "louvain": (some, lambda batch: stats.louvain(0, batch).modularity, 32),
    }
    row = {}
    for name, (design, statistic, replicates) in works.items():

        def measure(key, g, design=design, statistic=statistic, replicates=replicates):
            return statistic(design.sample(key, g, replicates))

        cells, answers = [], []
        for door, function in {"call": measure, "jit": jax.jit(measure)}.items():

            def run(seed, function=function):
                return np.asarray(function(jax.random.key(seed), g))

            answer, first = timed(partial(run, 0))
            warm = median_time(run, 3).per(replicates)
            answers.append(answer)
            cells.append(f"{door} {first.wall:.1f} s, then {seconds(warm)}")
        np.testing.assert_allclose(*answers, 1e-9, err_msg=name)
        row[name] = "; ".join(cells)
    path = harness.data_path("power grid")
    for options in ("--design random-walk", "--rank betweenness --rates 0.5,0.8 --replicates 50"):
        command = [sys.executable, "-m", "jaxnet", "study", path, *options.split()]
        spent = timed(partial(subprocess.run, command, check=True, capture_output=True))[1]
        row[f"`jaxnet study {options}`"] = seconds(spent)
    return row


CASES = {
    **{f"designs, {name}": partial(race_designs, name) for name in NETWORKS},
    **{
        f"statistics, {name}, p = 0.8": partial(race_statistics, name, 0.8)
        for name in (*NETWORKS, "football", "facebook")
    },
    "interfaces, power grid": interfaces,
}
if importlib.util.find_spec("littleballoffur"):
    CASES["Little Ball of Fur, HuRI"] = race_little_ball_of_fur

if __name__ == "__main__":
    harness.main(__doc__, CASES)
