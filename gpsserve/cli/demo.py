"""gpsserve demo"""

from pathlib import Path
from typing import Annotated

import typer

from gpsserve.cli.training_progress import training_progress
from gpsserve.errors import OptionError, printable, quoted
from gpsserve.files import make_folder, written_whole
from gpsserve.model.model import Model
from gpsserve.report.layout import aligned

_DATA, _GROVE, _NOTE = "diabetes.csv", "diabetes.grv", "about-this-demo.txt"
_REPORT = "diabetes.html"
_TARGET = "progression"
_TRANSLATIONS = {
    "sas": "diabetes.sas",
    "c": "diabetes.c",
    "java": "Diabetes.java",
    "pmml": "diabetes.pmml",
    "sql": "diabetes.sql",
}
_CREDIT = "the diabetes data of Efron, Hastie, Johnstone and Tibshirani (2004), from scikit-learn"
_NEXT_STEPS = f"""\
  gpsserve show {_GROVE} --table sizes
  gpsserve score {_GROVE} {_DATA} --size 3 -o scores.csv
  gpsserve verify {_GROVE} {_DATA}
  gpsserve serve {_GROVE}
"""


def demo(
    folder: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the demo's files.")
    ] = Path("gpsserve-demo"),
) -> None:
    """Train, translate and serve a model of the diabetes data, and show that the scores agree.

    Example: gpsserve demo -o first-try
    """
    _claim(folder)
    print(f"1. Training on {_CREDIT}\n", flush=True)
    model = _train(folder)
    print("\n2. Writing a report, and translating the optimal model\n")
    _report(folder)
    _translate(model, folder)
    print("\n3. Scoring every record in other places, and comparing RESPONSE with the scorer's\n", flush=True)
    checks = [_serve(folder), *_run_translations(model, folder)]
    print(aligned([(place, verdict) for place, verdict, _ in checks], text_columns=2))
    if not all(agrees for *_, agrees in checks):
        print("\nThe scores do not all agree.")
        raise typer.Exit(1)
    print(
        f"\nThe scores agree, and the server has stopped. In {quoted(folder, 200)}, try:\n\n{_NEXT_STEPS}",
        end="",
    )


def _write(path: Path, text: str) -> None:
    with written_whole(path) as stream:
        stream.write(text.encode())


def _claim(folder: Path) -> None:
    """Replace only files that an earlier demo wrote."""
    taken = [name for name in (_DATA, _GROVE, _REPORT, *_TRANSLATIONS.values()) if (folder / name).exists()]
    if taken and not (folder / _NOTE).exists():
        raise OptionError(
            f"The demo would replace {quoted(folder / taken[0], 200)}. Name another folder with -o."
        )
    make_folder(folder)
    about = f"`gpsserve demo` wrote these files, and replaces them when run again.\nThey come from {_CREDIT}."
    _write(folder / _NOTE, f"{about}\n\n{_NEXT_STEPS}")


def _train(folder: Path) -> Model:
    with training_progress() as progress:
        from sklearn.datasets import load_diabetes

        from gpsserve.grove.file import load_grove, save_grove
        from gpsserve.grove.selection import Selector, select
        from gpsserve.report.summary import summarize_training
        from gpsserve.training.options import Options
        from gpsserve.training.sources import open_sources
        from gpsserve.training.train import train_grove

        frame = load_diabetes(as_frame=True, scaled=False).frame.rename(columns={"target": _TARGET})
        grove = train_grove(open_sources(frame)._replace(words=[_DATA]), _TARGET, Options(), progress).grove
    _write(folder / _DATA, frame.to_csv(index=False, lineterminator="\n"))
    save_grove(grove, folder / _GROVE)
    print(summarize_training(grove))
    return select(load_grove(folder / _GROVE), Selector()).model()


def _report(folder: Path) -> None:
    from gpsserve.grove.file import load_grove
    from gpsserve.grove.selection import Selector
    from gpsserve.report.checks.data import Data
    from gpsserve.report.page.page import write_report

    grove = folder / _GROVE
    write_report(folder / _REPORT, load_grove(grove), Selector(), str(grove), Data(folder / _DATA))
    print(f"  {printable(str(folder / _REPORT))}  (the report: open it in a browser)")


def _translate(model: Model, folder: Path) -> None:
    from gpsserve.translate.translate import translate

    for language, name in _TRANSLATIONS.items():
        _write(folder / name, translate(model, language, name="Diabetes" if language == "java" else None))
        print(f"  {printable(str(folder / name))}")


def _serve(folder: Path) -> tuple[str, str, bool]:
    from gpsserve.api import load
    from gpsserve.serving.client import Client
    from gpsserve.serving.local import local_server

    with local_server((folder / _GROVE).absolute()) as server, Client(server.address) as client:
        served = client.score(Path(_GROVE).stem, folder / _DATA)["RESPONSE"].to_numpy()
    difference = abs(served - load(folder / _GROVE).select().predict(folder / _DATA)).max()
    return f"gRPC server on {server.address}", f"largest difference {difference:.1g}", difference == 0


def _run_translations(model: Model, folder: Path) -> list[tuple[str, str, bool]]:
    from gpsserve.tables.sources import open_table
    from gpsserve.translate.running import records, verification

    places = {("sql", "ansi"): "SQL on SQLite", ("c", None): "C", ("java", None): "Java"}
    table = open_table(folder / _DATA)
    engines = [engine for engine in verification.engines() if (engine.language, engine.dialect) in places]
    checks = []
    for finding in verification.verify(model, records.table_columns(table, model, table.row_count), engines):
        place = places[finding.engine.language, finding.engine.dialect]
        if finding.difference is not None:
            checks.append((place, f"largest difference {finding.difference.size:.1g}", finding.agrees))
        elif finding.not_run:
            checks.append((place, f"not run: {finding.not_run}", True))
        else:
            checks.append((place, f"failed: {finding.failed}", False))
    return checks
