"""Refusing a job that this machine's memory cannot hold, and never one that it can."""
