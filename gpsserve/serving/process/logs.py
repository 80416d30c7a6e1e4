"""The server's log, on standard error. It holds events only: never a record or a token."""

import json
import logging
import warnings
from datetime import UTC, datetime

from gpsserve.errors import printable
from gpsserve.serving.process.settings import LogFormat


class _Formatter(logging.Formatter):
    def __init__(self, log_format: LogFormat) -> None:
        super().__init__()
        self._is_json = log_format == "json"

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message, facts = record.getMessage(), getattr(record, "facts", {})
        if self._is_json:
            entry = {"time": time, "level": record.levelname, "process": record.process, "message": message}
            return json.dumps(entry | facts)
        return f"{time} {record.levelname} {printable(message)}\n{facts.get('traceback', '')}".rstrip()


def start_logging(log_format: LogFormat) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(log_format))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # A record can overflow a score, and callers must not be able to write to the log.
    warnings.filterwarnings("ignore", "(overflow|invalid value) encountered", RuntimeWarning)
