"""Albums and photos"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "album",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("title", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "photo",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("album_id", sa.Integer(), nullable=False),
        sa.Column("pixels", postgresql.ARRAY(sa.REAL()), nullable=False),
        sa.ForeignKeyConstraint(
            ["album_id"],
            ["album.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_photo_album_id"), "photo", ["album_id"], unique=False)
    op.create_similarity_index("album_by_title", "album", "title", metric="levenshtein", key=["id"])
    op.create_similarity_index("photo_by_look", "photo", "pixels", metric="l2", key=["id"])


def downgrade() -> None:
    op.drop_similarity_index("photo_by_look")
    op.drop_similarity_index("album_by_title")
    op.drop_index(op.f("ix_photo_album_id"), table_name="photo")
    op.drop_table("photo")
    op.drop_table("album")
