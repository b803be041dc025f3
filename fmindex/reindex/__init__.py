"""Reindexing: turning pending rows into images, and fitting anew when that is due."""
