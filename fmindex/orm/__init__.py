"""Indexes on SQLAlchemy's declarative models."""
