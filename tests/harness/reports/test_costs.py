from harness.analysis import dataset_results
from harness.reports.costs import COSTS


def test_every_cost_that_the_analysis_compares_has_its_labels():
    assert tuple(cost.field for cost in COSTS) == dataset_results.COSTS
