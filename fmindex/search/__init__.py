"""Searching: map the query, filter by range, refine with the true distance."""
