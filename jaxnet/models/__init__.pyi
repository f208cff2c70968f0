from . import eigenmodel as eigenmodel
from . import ergm as ergm
from . import sbm as sbm
from .goodness import GoodnessOfFit as GoodnessOfFit
from .goodness import goodness_of_fit as goodness_of_fit
from .null_result import NullTest as NullTest
from .significance import null_test as null_test
