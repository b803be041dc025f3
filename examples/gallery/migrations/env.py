from alembic import context
from models import Base
from settings import URL
from sqlalchemy import NullPool, create_engine

import fmindex.alembic  # noqa: F401  (all that fmindex needs here)


def migrate(**options: object) -> None:
    context.configure(target_metadata=Base.metadata, **options)
    with context.begin_transaction():
        context.run_migrations()


if context.is_offline_mode():
    migrate(url=URL)
else:
    with create_engine(URL, poolclass=NullPool).connect() as connection:
        migrate(connection=connection)
