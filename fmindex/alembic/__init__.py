"""Import this in Alembic's `env.py`. It adds two operations, and has autogenerate write them."""

from fmindex.alembic import autogenerate
from fmindex.alembic.operations import CreateSimilarityIndexOp, DropSimilarityIndexOp

__all__ = ["CreateSimilarityIndexOp", "DropSimilarityIndexOp", "autogenerate"]
