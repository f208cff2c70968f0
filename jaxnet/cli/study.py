"""`jaxnet study`."""

from pathlib import Path
from typing import Any

import click

import jaxnet as jn
from jaxnet.cli.options import FILE, check_outputs, listed, load, reading_options

_DESIGNS = {"induced": "Induced", "incident": "Incident"}
_RATES = [p / 10 for p in range(1, 10)]
_STATISTICS = ["n_edges", "transitivity", "assortativity", "largest_component"]
_PICTURES = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".eps", ".tif", ".tiff")


@click.command()
@click.option(
    "-d",
    "--design",
    "--designs",
    "designs",
    metavar="NAMES",
    help="induced (test some nodes) or incident (see some edges).  [default: induced]",
    **listed(click.STRING),
)
@click.option(
    "-p",
    "--rates",
    "--rate",
    "rates",
    metavar="P,...",
    help="Probabilities of being kept.  [default: 0.1,0.2,...,0.9]",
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
    "-s",
    "--statistics",
    "--statistic",
    "statistics",
    metavar="NAMES",
    help="Also n_nodes, density, mean_degree, triangles, mean_clustering.  [default: "
    f"{', '.join(_STATISTICS)}]",
    **listed(click.STRING),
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
    statistics: list[str],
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
    from jaxnet.core.arguments import unknown_name
    from jaxnet.io.files import replacing
    from jaxnet.io.writing import write_table

    check_outputs([reading["file"], reading["nodes"]], [csv, plot])
    if plot and plot.suffix.lower() not in _PICTURES:
        raise click.UsageError(f"--plot must end in one of {', '.join(_PICTURES)}.")
    for rate in rates:
        if not 0 <= rate <= 1:
            raise click.UsageError(f"--rates are probabilities between 0 and 1, not {rate:g}.")
    functions = [
        jn.stats.by_name(name.lower().replace("-", "_")) for name in statistics or _STATISTICS
    ]
    settings = [{"p": p} for p in (rates if rates or sizes else _RATES)] + [
        {"size": n} for n in sizes
    ]
    plan = []
    for name in designs or ["induced"]:
        if name.lower() not in _DESIGNS:
            raise unknown_name("design", name, _DESIGNS)
        plan += [getattr(jn.designs, _DESIGNS[name.lower()])(**setting) for setting in settings]

    graph = load(**reading)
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
