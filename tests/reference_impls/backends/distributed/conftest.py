import distributed
import pytest


def start_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, memory_limit=0
    )


@pytest.fixture(scope="module")
def client():
    """Three real worker processes: an odd number divides nothing evenly."""
    with start_cluster(3) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture
def spare_client():
    """For a test that breaks its cluster."""
    with start_cluster(2) as cluster, distributed.Client(cluster) as client:
        yield client
