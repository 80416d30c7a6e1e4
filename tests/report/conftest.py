import pytest

import gpsserve
from tests.report.support import Report
from tests.support import data
from tests.support.browser import chromium, offline_page
from tests.support.needs import need_program


@pytest.fixture(scope="package")
def browser():
    with chromium(need_program("chromium")) as started:
        yield started


@pytest.fixture
def opened(browser):
    """Open reports, and fail on any message in the console or any request for another file."""
    reports = []

    def open_report(file, **settings):
        reports.append(Report(offline_page(browser, **settings), file))
        return reports[-1]

    yield open_report
    for report in reports:
        report.page.context.close()
        assert report.faults == []


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """Boston is cross-validated, and credit has a test and a holdout sample."""
    folder = tmp_path_factory.mktemp("report")
    credit = data.credit()
    credit["part"] = [("learn", "learn", "test", "holdout")[row % 4] for row in range(len(credit))]
    credit.to_csv(folder / "credit.csv", index=False)
    data.boston().to_csv(folder / "boston.csv", index=False)
    boston = gpsserve.train(folder / "boston.csv", "MV", points=50)
    credit = gpsserve.train(folder / "credit.csv", "Status", partition_column="part", points=40)
    for name, grove in {"boston": boston, "credit": credit}.items():
        grove.save(folder / f"{name}.grv")
        grove.report(folder / f"{name}.html", folder / f"{name}.csv")
    return folder
