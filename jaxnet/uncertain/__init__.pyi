from .observer.bayes import bayesian_edge_observer as bayesian_edge_observer
from .observer.em import edge_observer as edge_observer
from .observer.likelihood import edge_probability as edge_probability
from .observer.likelihood import observer_log_likelihood as observer_log_likelihood
from .observer.result import ObserverFit as ObserverFit
