"""How large is the network of which only a part was seen?"""

from jaxnet.size.scaling import scale_up

__all__ = ["scale_up"]
