"""Alembic revisions of the tables that all indexes share. `fmindex.store.schema` applies them."""
