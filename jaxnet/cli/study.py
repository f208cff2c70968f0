"""`jaxnet study`."""

from pathlib import Path
from typing import Any

import click

import jaxnet as jn
from jaxnet.cli.designs import DESIGNS, build_designs
from jaxnet.cli.options import FILE, check_outputs, listed, load, reading_options

_STATISTICS = ["n_edges", "transitivity", "assortativity", "largest_component"]
_PICTURES = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".eps", ".tif", ".tiff")


@click.command()
@click.option(
    "-d",
    "--design",
    "--designs",
    "designs",
    metavar="NAMES",
    help=f"{', '.join(DESIGNS)}.  [default: induced]",
    **listed(click.STRING),
)
@click.option(
    "-p",
    "--rates",
    "--rate",
    "rates",
    metavar="P,...",
    help="Probabilities or shares kept.  [default: 0.1,0.2,...,0.9]",
    **listed(click.FLOAT),
)
@click.option(
    "--sizes",
    "--size",
    "sizes",
    metavar="N,...",
    help="Fixed numbers of nodes or edges to keep.",
    **listed(click.INT),
)
@click.option(
    "--set",
    "settings",
    metavar="NAME=VALUE",
    multiple=True,
    help="A further argument of the designs, such as seeds=5.",
)
@click.option(
    "-s",
    "--statistics",
    "--statistic",
    "statistics",
    metavar="NAMES",
    help="Also n_nodes, density, mean_degree, triangles, mean_clustering, degree_exponent, "
    f"mean_path_length, betweenness_exponent, louvain.  [default: {', '.join(_STATISTICS)}]",
    **listed(click.STRING),
)
@click.option(
    "--rank",
    metavar="NAME",
    help="Study the ranking by betweenness, closeness, degrees, eigenvector, pagerank or "
    "strength instead.",
)
@click.option(
    "--top",
    default=10,
    show_default=True,
    type=click.IntRange(1),
    help="With --rank, the k of top k.",
)
@click.option(
    "-r",
    "--replicates",
    default=1000,
    show_default=True,
    type=click.IntRange(1),
    help="Samples per design and rate.",
)
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same samples.")
@click.option("--csv", type=FILE, help="Save the table here.")
@click.option("--plot", type=FILE, help="Save the plot here, as .png, .pdf or .svg.")
@reading_options
def study(
    designs: list[str],
    rates: list[float],
    sizes: list[int],
    settings: tuple[str, ...],
    statistics: list[str],
    rank: str | None,
    top: int,
    replicates: int,
    seed: int,
    csv: Path | None,
    plot: Path | None,
    **reading: Any,
) -> int:
    """What would sampling do to this network's statistics?

    Takes the network in FILE as the truth (the karate club if there is no FILE), samples it many
    times, and prints the bias and spread of each statistic. Ctrl-C keeps what is finished.

    \b
    Example:
      jaxnet study proteins.tsv --rates 0.3,0.5 --csv table.csv --plot bands.png
    """
    from jaxnet.io.files import replacing
    from jaxnet.io.writing import write_table

    check_outputs([reading["file"], reading["nodes"]], [csv, plot])
    if plot and plot.suffix.lower() not in _PICTURES:
        raise click.UsageError(f"--plot must end in one of {', '.join(_PICTURES)}.")
    if rank and statistics:
        raise click.UsageError("Give either --statistics or --rank.")
    for rate in rates:
        if not 0 <= rate <= 1:
            raise click.UsageError(f"--rates are probabilities between 0 and 1, not {rate:g}.")
    functions = [
        jn.stats.by_name(name.lower().replace("-", "_")) for name in statistics or _STATISTICS
    ]
    graph = load(**reading)
    plan = build_designs(designs or ["induced"], rates, sizes, settings, graph)
    if rank:
        result = jn.rank_stability(seed, graph, plan, rank.lower(), replicates, top=top)
    else:
        result = jn.study(seed, graph, plan, functions, replicates)
    if csv:
        with replacing(csv) as file:
            write_table(file, list(result.to_frame().items()), csv)
    if plot:
        import matplotlib.pyplot as plt

        plt.switch_backend("agg")
        result.plot()
        with replacing(plot) as file:
            plt.savefig(file, format=plot.suffix[1:].lower(), dpi=150)
        plt.close()
    click.echo(
        f"{reading['file'].name if reading['file'] else 'Karate club'}: {graph!r}\n{result!r}"
    )
    return 130 if result.interrupted else 0
