"""The gallery's database is the one that the fmindex command uses."""

import os

from sqlalchemy import make_url

URL = make_url(os.environ["FMINDEX_DSN"]).set(drivername="postgresql+psycopg")
