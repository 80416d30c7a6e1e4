from contextlib import ExitStack

import pytest

from gpsserve.translate.running.runner import UnavailableError
from tests.support.needs import lacking
from tests.translate.engines import ENGINES


@pytest.fixture(scope="session")
def engine():
    """Give a function from an engine's name to its runner, which is started once."""
    started = {}
    with ExitStack() as stack:

        def runner(name):
            if name not in started:
                try:
                    started[name] = stack.enter_context(ENGINES[name]())
                except UnavailableError as absence:
                    lacking(f"{name} ({absence})")
            return started[name]

        yield runner
