"""Thin adapters between gRPC and the scoring core."""
