"""Race the other designs, the paths, the centralities and Louvain against igraph loops."""

import math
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
    small, row = g.n_nodes < 100, {}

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
        replicates = 2048 if small else replicates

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


CASES = {
    **{f"designs, {name}": partial(race_designs, name) for name in NETWORKS},
    **{f"statistics, {name}, p = 0.8": partial(race_statistics, name, 0.8) for name in NETWORKS},
}

if __name__ == "__main__":
    harness.main(__doc__, CASES)
