"""Refusing a job that this machine's memory cannot hold."""

import os

import numpy as np

from gpsserve.errors import DataError
from gpsserve.training.preparation.prepared import Prepared


def check_memory(prepared: Prepared, bytes_a_value: int) -> None:
    rows, columns = int(prepared.partition.part_rows.sum()), prepared.design.dense_count
    needed = rows * columns * bytes_a_value
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else np.inf
    if needed >= memory:
        raise DataError(
            f"{rows:,} rows of {columns:,} terms need {needed / 2**30:,.0f} GiB, and this "
            f"machine has {memory / 2**30:,.0f}. Use fewer rows or predictors."
        )
