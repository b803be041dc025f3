"""Timings beside the peers, on one server, with every answer checked."""
