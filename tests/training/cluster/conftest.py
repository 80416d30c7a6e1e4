import subprocess
import sys

import pytest
from distributed import Client, LocalCluster

from tests.training.shards import loans, write_folder


class Cluster:
    """A scheduler in this process, and workers in processes of their own, all on loopback."""

    def __init__(self, folder):
        self._folder, self._workers = folder, []
        self._scheduler = LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=folder,
        )
        self.address = self._scheduler.scheduler_address
        self.client = Client(self.address, set_as_default=False)

    def add_workers(self, count):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", self.address, "--host", "127.0.0.1"]
        command += ["--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--nthreads", "1"]
        command += ["--local-directory", self._folder]
        self._workers += [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(count)]
        self.client.wait_for_workers(len(self._workers), 120)

    def kill_worker(self):
        worker = self._workers.pop(0)
        worker.kill()
        worker.wait()

    def close(self):
        self.client.close()
        while self._workers:
            self.kill_worker()
        self._scheduler.close()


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
