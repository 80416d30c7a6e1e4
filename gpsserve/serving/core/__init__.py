"""Holding groves and scoring requests, with no gRPC in it."""
