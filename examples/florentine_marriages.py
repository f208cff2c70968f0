"""Did rich Florentine families marry more, and did marriages close triangles?

    python examples/florentine_marriages.py florentine_marriage_edges.csv florentine_nodes.csv

John Padgett collected the marriages (Breiger and Pattison, Social Networks 8, 215, 1986). The R
package ergm publishes them with each family's wealth. Without files, networkx's copy is used, which
lacks the wealth and the one family without a marriage.
"""

import sys

import networkx as nx

import jaxnet as jn

ergm = jn.models.ergm
if sys.argv[2:]:
    g = jn.read(sys.argv[1], nodes=sys.argv[2])
else:
    g = jn.Graph.from_networkx(nx.florentine_families_graph())

models = [[ergm.edges()], [ergm.edges(), ergm.triangle()]]
if "wealth" in g.node_attrs:
    models.append([ergm.edges(), ergm.nodecov("wealth")])
for terms in models:
    print(ergm.fit(0, g, terms).summary(), end="\n\n")
