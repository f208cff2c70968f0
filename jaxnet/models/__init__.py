"""Models of a network, and tests against them."""

from jaxnet.models.null_result import NullTest
from jaxnet.models.significance import null_test

__all__ = ["NullTest", "null_test"]
