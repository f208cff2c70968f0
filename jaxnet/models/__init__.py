"""Models of a network, and tests against them."""

from jaxnet.models import sbm
from jaxnet.models.goodness import GoodnessOfFit, goodness_of_fit
from jaxnet.models.null_result import NullTest
from jaxnet.models.significance import null_test

__all__ = ["GoodnessOfFit", "NullTest", "goodness_of_fit", "null_test", "sbm"]
