"""The statements of searches and pairs."""
