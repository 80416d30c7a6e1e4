import pytest

from tests.support.cluster import Cluster
from tests.training.shards import loans, write_folder


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.add_workers(2)
        yield cluster
    finally:
        cluster.close()


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    return write_folder(loans(), tmp_path_factory.mktemp("loans"))


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    """So that the folder makes more bundles than one node of the tree takes."""
    monkeypatch.setattr("gpsserve.tables.folders.pieces.CELLS_A_PIECE", 5000)
