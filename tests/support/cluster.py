"""A Dask cluster for tests."""

import subprocess
import sys

from distributed import Client, LocalCluster


class Cluster:
    """A scheduler in this process, and workers in processes of their own, all on loopback."""

    def __init__(self, folder):
        self._folder, self._workers = folder, []
        self.scheduler = LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=folder,
        )
        self.address = self.scheduler.scheduler_address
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
        self.scheduler.close()
