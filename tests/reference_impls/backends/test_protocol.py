import numpy as np
import pytest

from reference_impls import XGBoostRegressor
from reference_impls.boosting.losses import AbsoluteError, SquaredError


class Unknown(SquaredError):
    pass


@pytest.mark.parametrize("loss", [AbsoluteError(), Unknown()], ids=["another loss", "a subclass of a known one"])
def test_the_gpu_refuses_a_loss_that_it_does_not_know(loss, monkeypatch):
    monkeypatch.setattr(XGBoostRegressor, "_choose_loss", lambda self: loss)
    with pytest.raises(ValueError, match=f"device='cuda' does not support loss {type(loss).__name__}"):
        XGBoostRegressor(device="cuda").fit(np.eye(4), np.arange(4))
