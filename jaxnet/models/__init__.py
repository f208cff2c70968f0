"""Models of a network, and tests against them."""

import lazy_loader

# The public names are listed in __init__.pyi, so that one model does not import the others.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
