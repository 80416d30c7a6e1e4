"""What a file's extension promises."""

from pathlib import Path

from gpsserve.files import FilePath

WORKBOOK, PARQUET = "a workbook", "a Parquet file"
_EXTENSIONS = {
    WORKBOOK: ".xlsx .xlsm .xlsb .xls .ods",
    PARQUET: ".parquet .pq",
    "an Arrow file": ".feather .arrow",
    "a SAS file": ".sas7bdat .xpt",
    "an SPSS file": ".sav .zsav",
    "a Stata file": ".dta",
    "an R file": ".rds .rda .rdata",
    "a NumPy file": ".npy .npz",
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
