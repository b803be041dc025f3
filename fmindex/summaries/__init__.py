"""Summaries of rows, small enough to keep in memory, that bound each distance closely from both sides."""
