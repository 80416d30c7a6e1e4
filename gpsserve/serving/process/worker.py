"""A worker process. It serves what its supervisor sends, and stops when the supervisor has gone."""

import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from gpsserve.errors import GpsserveError
from gpsserve.serving.process.logs import start_logging
from gpsserve.serving.process.memory import release_free_memory, use_one_heap
from gpsserve.serving.process.server import Server
from gpsserve.serving.process.stopping import StopSignal


def work(supervisor: Connection) -> None:
    """Answer each message with the counts. A message is None, or holdings with None for a grove unchanged."""
    use_one_heap()
    stop = StopSignal(signal.SIGTERM, signal.SIGINT)
    settings, holdings = supervisor.recv()
    start_logging(settings.log_format)
    try:
        server = Server(settings, holdings)
    except GpsserveError as error:
        supervisor.send(str(error))
        return
    try:
        supervisor.send(server.counts())
        while not stop.wait(None, supervisor):
            if news := supervisor.recv():
                groves = {name: grove or holdings.groves[name] for name, grove in news.groves.items()}
                holdings = news._replace(groves=groves)
                server.update(holdings)
            supervisor.send(server.counts())
            release_free_memory()
    finally:
        server.stop()


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        work(Connection(int(sys.argv[1])))
