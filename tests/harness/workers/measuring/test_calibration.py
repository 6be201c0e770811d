import pytest

from harness.workers.measuring.calibration import Calibration
from harness.workers.processes import allowed_processors


@pytest.mark.skipif(len(allowed_processors()) < 2, reason="it takes two cores, and Linux")
def test_only_several_threads_time_a_transfer_and_the_affinity_comes_back(real_load):
    allowed = allowed_processors()
    assert Calibration.take(threads=1).core_transfer_seconds is None
    assert Calibration.take(threads=2).core_transfer_seconds > 0
    assert allowed_processors() == allowed
