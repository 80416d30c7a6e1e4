"""What a file's extension promises, and opening it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from gpsserve.errors import DataError, quoted
from gpsserve.files import FilePath, is_standard_stream

WORKBOOK, PARQUET = "a workbook", "a Parquet file"
SAS, SPSS, STATA = "a SAS file", "an SPSS file", "a Stata file"
SVMLIGHT, NPZ = "an svmlight file", "a sparse matrix of SciPy"
_EXTENSIONS = {
    WORKBOOK: ".xlsx .xlsm .xlsb .xls .ods",
    PARQUET: ".parquet .pq",
    "an Arrow file": ".feather .arrow",
    SAS: ".sas7bdat .xpt",
    SPSS: ".sav .zsav",
    STATA: ".dta",
    SVMLIGHT: ".svmlight .svm .libsvm",
    NPZ: ".npz",
    "an R file": ".rds .rda .rdata",
    "a NumPy file": ".npy",
    "a pickle": ".pkl .pickle",
    "a JSON file": ".json .jsonl .ndjson",
    "a markup file": ".xml .html .htm",
    "a database": ".db .sqlite .h5 .hdf5 .orc .avro",
    "an archive": ".zip .tar .tgz .7z .bz2 .xz .zst",
    "a grove": ".grv",
}


def is_gzipped(path: FilePath) -> bool:
    return Path(path).suffix.lower() == ".gz"


def extension(path: FilePath) -> str:
    """Give the extension in small letters, looking past `.gz`."""
    return Path(Path(path).stem if is_gzipped(path) else path).suffix.lower()


def other_format(path: FilePath) -> str | None:
    """Say what the name promises, if that is not delimited text."""
    return next((name for name, known in _EXTENSIONS.items() if extension(path) in known.split()), None)


def source_name(path: FilePath) -> str:
    return "'-' (standard input)" if is_standard_stream(path) else quoted(path, 200)


@contextmanager
def opened(path: FilePath) -> Iterator[BinaryIO]:
    try:
        with nullcontext(sys.stdin.buffer) if is_standard_stream(path) else Path(path).open("rb") as stream:
            yield stream
    except (FileNotFoundError, NotADirectoryError):
        raise DataError(f"There is no file {source_name(path)}.") from None
    except OSError as error:
        raise DataError(
            f"Cannot read {source_name(path)}: {(error.strerror or str(error)).lower()}."
        ) from None


def damaged(path: FilePath, promised: str) -> DataError:
    return DataError(
        f"The file {quoted(path, 200)} is cut short, damaged or not {promised}. "
        "Copy it again, or give it the extension of its format."
    )
