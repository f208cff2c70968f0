"""Statistics for networks that were only partly, or noisily, seen."""

import os
import sys

import lazy_loader

# JAX takes half a second to import, which `jaxnet --help` must not pay. Until something imports
# it, the 64-bit switch waits in the environment, where JAX looks when it starts.
if "jax" in sys.modules:
    sys.modules["jax"].config.update("jax_enable_x64", True)
else:
    os.environ["JAX_ENABLE_X64"] = "1"

# The public names are listed in __init__.pyi and imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
