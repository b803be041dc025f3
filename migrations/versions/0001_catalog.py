"""The catalog of indexes, their fits, and their last runs."""

import sqlalchemy as sa
from alembic.operations import Operations
from sqlalchemy.dialects.postgresql import ARRAY, JSONB, OID, REGCLASS

revision = "0001"
down_revision = None


# `op` is an argument because Alembic's global one may be in use by a migration of the user's own.
def upgrade(op: Operations) -> None:
    op.execute("CREATE SCHEMA IF NOT EXISTS fmindex_private")
    op.create_table(
        "catalog",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("metric", sa.Text, nullable=False),
        sa.Column("geometry", sa.Text),
        sa.Column("method", sa.Text, nullable=False),
        sa.Column("table_schema", sa.Text, nullable=False),
        sa.Column("table_name", sa.Text, nullable=False),
        sa.Column("column_names", ARRAY(sa.Text), nullable=False, comment="The indexed column, then the key"),
        sa.Column("column_types", JSONB, nullable=False),
        sa.Column("relation", REGCLASS, nullable=False, comment="The table that has the triggers"),
        sa.Column("column_numbers", ARRAY(sa.SmallInteger), nullable=False),
        sa.Column("trigger", OID, nullable=False, comment="Vouches for relation and column_numbers"),
        sa.Column("functions", sa.Text, nullable=False, comment="A digest of the index's SQL functions"),
        schema="fmindex",
    )
    op.create_table(
        "fit",
        _index_name(),
        sa.Column("id", sa.Uuid, nullable=False),
        sa.Column("method", sa.Text, comment="NULL where there is no mapping"),
        sa.Column("wiring", ARRAY(sa.Text), nullable=False, comment="fmindex.wiring() at the last reindex"),
        sa.Column("files", ARRAY(sa.Text), nullable=False, comment="fmindex.files() at the last reindex"),
        sa.Column("scan_cost", sa.Double, comment="Microseconds a row, as measured when fitted"),
        sa.Column("fitted_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("fitted_because", sa.Text, nullable=False),
        sa.Column("fitted_rows", sa.BigInteger, nullable=False, comment="Those with a value"),
        sa.Column("fitted_pruning", sa.Double),
        sa.Column("pruning", sa.Double, comment="As last measured"),
        sa.Column("changed_rows", sa.BigInteger, nullable=False, comment="Since the fit"),
        sa.Column(
            "unmeasured_rows", sa.BigInteger, nullable=False, comment="Changed since pruning was measured"
        ),
        sa.Column("rows", sa.BigInteger, nullable=False),
        sa.Column("unusable", sa.BigInteger, nullable=False),
        sa.Column("segments", sa.Integer, nullable=False),
        sa.Column("last_segment", sa.Integer, nullable=False),
        schema="fmindex",
    )
    op.create_table(
        "run",
        _index_name(),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("error", sa.Text),
        schema="fmindex",
    )


def _index_name() -> sa.Column[str]:
    return sa.Column(
        "name", sa.Text, sa.ForeignKey("fmindex.catalog.name", ondelete="CASCADE"), primary_key=True
    )
