"""The costs that the reports compare, and the words that they use for each."""

from dataclasses import dataclass

from harness.analysis.dataset_results import PAGE_MIB


@dataclass(frozen=True)
class Cost:
    field: str  # This field of TrialRecord holds it.
    column: str  # This heads its column in a leaderboard.
    name: str
    short_name: str
    unit: str
    gain: str  # This names the inverse ratio, for which higher is better.
    least_drawn: float = 0.0  # A logarithmic axis can't show a cost of zero.

    @property
    def axis_title(self) -> str:
        return f"{self.name}, {self.unit}"


FIT_TIME = Cost("fit_seconds", "Fit", "fit time", "fit time", "seconds", "Fit speed")
PREDICT_TIME = Cost("predict_seconds", "Predict", "predict time", "predict time", "seconds", "Predict speed")
MEMORY = Cost("peak_memory_mib", "Memory", "peak memory", "memory", "MiB", "Memory saving", least_drawn=PAGE_MIB)
COSTS = (FIT_TIME, PREDICT_TIME, MEMORY)
COST_OF_FIELD = {cost.field: cost for cost in COSTS}
