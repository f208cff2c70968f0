"""Ways of observing a network. Each draws replicates with ``design.sample(key, g, replicates)``."""

from jaxnet.core.design import Chain, Design
from jaxnet.designs.incident import Incident
from jaxnet.designs.induced import Induced

__all__ = ["Chain", "Design", "Incident", "Induced"]
