"""Every network in the data folder gives the counts that the folder's README lists."""

import os
import re
from pathlib import Path

import pytest

import jaxnet as jn

# Files that do not say by themselves how they are to be read.
ARGUMENTS = {
    "hospital_lyon_contacts.dat.gz": {"columns": (1, 2)},
    "primaryschool.csv.gz": {"columns": (1, 2)},
    "CYC2008.txt": {"format": "groups"},
}


def listed_networks():
    folder = os.environ.get("JAXNET_DATA")
    for line in Path(folder, "README.md").read_text("utf-8").splitlines() if folder else []:
        cells = [cell.strip(" `") for cell in line.split("|")[1:-1]]
        if len(cells) == 9 and cells[4][:1].isdigit():
            yield pytest.param(
                cells[0], [float(x.replace(",", "")) for x in cells[4:]], id=cells[0]
            )


def test_the_list_of_networks_is_found(data_dir):
    assert len(list(listed_networks())) >= 35


@pytest.mark.parametrize(("name", "expected"), list(listed_networks()))
def test_listed_counts(data_dir, name, expected):
    node_file = data_dir / re.sub("(_marriage|_business)?_edges.csv$", "_nodes.csv", name)
    nodes = node_file if node_file.name != name and node_file.exists() else None
    g = jn.read(data_dir / name, nodes, **ARGUMENTS.get(name, {}))
    counts = [g.n_nodes, jn.stats.degree_counts(g)[0], g.n_edges, jn.stats.triangles(g)]
    assert counts == expected[:4]
    assert jn.stats.transitivity(g) == pytest.approx(expected[4], abs=5e-7)


@pytest.mark.parametrize("name", ARGUMENTS)
def test_an_unclear_file_names_the_argument_that_settles_it(data_dir, name):
    ((argument, value),) = ARGUMENTS[name].items()
    with pytest.raises(ValueError, match=re.escape(f"{argument}={value!r}")):
        jn.read(data_dir / name)


@pytest.mark.parametrize(
    ("name", "sides"),
    [
        ("seychelles_pollinator_counts.txt", (8, 21)),
        ("out.brunson_club-membership_club-membership", (25, 15)),
        ("plant-pollinator.graphml", (32, 81)),
    ],
)
def test_two_mode_files_keep_their_sides(data_dir, name, sides):
    g = jn.read(data_dir / name)
    assert sorted([(g.sides == 0).sum(), (g.sides == 1).sum()]) == sorted(sides)
    assert jn.stats.density(g) == pytest.approx(g.n_edges / (sides[0] * sides[1]))


def test_attributes_arrive(data_dir):
    assert jn.read(data_dir / "krogan2006_core.txt").edge_attrs["weight"].sum() == pytest.approx(
        4842.04
    )
    assert (jn.read(data_dir / "polblogs.gml.gz").node_attrs["value"] == 0).sum() == 758
    school = jn.read(
        data_dir / "primaryschool.csv.gz", data_dir / "primaryschool_metadata.txt", columns=(1, 2)
    )
    assert school.n_nodes == 242
    assert (school.node_attrs["column_2"] == "Unknown").sum() == 15
