"""Running a server: its port, credentials, watched files, workers, logs and metrics."""
