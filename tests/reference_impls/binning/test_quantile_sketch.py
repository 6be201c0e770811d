import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from reference_impls.binning.quantile_sketch import merge, prune

SHARDS = st.lists(st.lists(st.integers(-40, 40).map(float) | st.just(np.nan), max_size=150), min_size=1, max_size=4)


@given(SHARDS, st.integers(2, 100))
def test_merged_ranks_are_off_by_one_step_at_most(shards, points):
    shards = [np.sort(shard) for shard in shards]
    values, weights = merge(tuple(prune(shard, np.ones(len(shard)), points, len(shard)) for shard in shards))
    every = np.concatenate(shards)
    assert len(values) <= len(shards) * (points + 2)
    assert weights[np.isnan(values)].sum() == np.isnan(every).sum()
    assert np.nanmin(values, initial=99) == np.nanmin(every, initial=99)
    for bar in range(-40, 41):
        missed = np.sum(every <= bar) - weights[values <= bar].sum()
        assert 0 <= missed <= (0 if points > 81 else len(every) / (points - 1))
