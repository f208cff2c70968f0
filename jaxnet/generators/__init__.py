"""Random graphs, drawn many at a time as a `Batch`.

Every generator takes the key first, and draws replicates `start` to ``start + replicates - 1``.
Replicate r depends on the key and on r alone.
"""

from jaxnet.generators.attachment import preferential_attachment
from jaxnet.generators.blocks import block_model
from jaxnet.generators.copied_links import copying
from jaxnet.generators.expected_degrees import chung_lu
from jaxnet.generators.fixed_degrees import degree_sequence, rewire
from jaxnet.generators.fixed_edges import gnm
from jaxnet.generators.fixed_rate import gnp
from jaxnet.generators.permuted_nodes import permute_nodes
from jaxnet.generators.ring_lattice import small_world

__all__ = [
    "block_model",
    "chung_lu",
    "copying",
    "degree_sequence",
    "gnm",
    "gnp",
    "permute_nodes",
    "preferential_attachment",
    "rewire",
    "small_world",
]
