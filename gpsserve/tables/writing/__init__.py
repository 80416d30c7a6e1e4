"""Writing tables as CSV, Parquet and Excel files."""
