"""A real PostgreSQL that starts by itself."""
