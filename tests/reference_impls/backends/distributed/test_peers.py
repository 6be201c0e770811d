import numpy as np

import harness
from reference_impls.backends.distributed.peers import Peers
from reference_impls.backends.distributed.placement import run_together


def test_the_collectives_on_any_number_of_workers():
    def talk(group, rank):
        with Peers(group, rank) as peers:
            parts = [np.full(other, 10.0**rank) for other in range(peers.size)]
            answers = peers.all_gather(rank), peers.reduce_scatter(parts).tolist(), peers.exchanges
            return *answers, peers.all_to_all([(rank, other) for other in range(peers.size)])

    with harness.local_cluster(5) as client, client.as_current():
        for size, steps in enumerate([0, 1, 2, 2, 3], 1):
            outcomes = run_together(client, talk, dict.fromkeys(sorted(client.nthreads())[:size], ()))
            for rank, outcome in enumerate(outcomes):
                ranks = list(range(size))
                assert outcome == (ranks, [int("1" * size)] * rank, 2 * steps, [(other, rank) for other in ranks])
