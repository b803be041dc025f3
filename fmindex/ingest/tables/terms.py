"""The vocabulary of a table of documents, which lies beside it."""

from collections.abc import Iterable

import numpy as np
from sqlalchemy import Connection

from fmindex.ingest.encoders.document import Vocabulary
from fmindex.store import binary, templates
from fmindex.store.copy import copying
from fmindex.store.session import run
from fmindex.store.values import as_text


def save(
    connection: Connection, schema: str | None, table: str, vocabulary: Vocabulary, is_new: bool
) -> None:
    """Where it replaces another, the documents go with that."""
    sql, terms = templates.fixed("added.sql"), _name(schema, table)
    if is_new:
        run(connection, sql.create_terms(terms))
    else:
        for cleared in (terms, templates.name(schema, table)):
            run(connection, sql.clear(cleared))
    with copying(connection, sql.copy_terms(terms), ["text", "float8", "bytea"]) as copy:
        for term, rarity, concepts in zip(*vocabulary, strict=True):
            copy.write_row((term, float(rarity), binary.float_array(concepts, single=True)))


def load(connection: Connection, schema: str | None, table: str, words: Iterable[str]) -> Vocabulary:
    """As much of it as these words need."""
    found = run(
        connection, templates.fixed("added.sql").terms(_name(schema, table)), words=as_text(set(words))
    ).all()
    terms, rarities, concepts = zip(*found, strict=True)
    return Vocabulary(list(terms), np.array(rarities), np.array([*map(binary.vector, concepts)], np.float32))


def _name(schema: str | None, table: str) -> str:
    return templates.name(schema, f"{table}_terms")
