"""The jobs that the command line and Python callers share, and the types that they return."""

from harness.analysis.comparing.changes import Changes
from harness.analysis.results import Results
from harness.refit import Model
from harness.statistics.means import Interval
from harness.tools.conformance.suite import Conformance
from harness.tools.studies.conclusions import Conclusions
from harness.tools.studies.trials import Lab, Trials

from .checking import check
from .fitting import fit
from .reporting import compare, report
from .running import run
from .studying import study

__all__ = [
    "Changes",
    "Conclusions",
    "Conformance",
    "Interval",
    "Lab",
    "Model",
    "Results",
    "Trials",
    "check",
    "compare",
    "fit",
    "report",
    "run",
    "study",
]
