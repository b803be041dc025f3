"""Treating a query as `add` treated the rows."""

from collections import Counter
from typing import Any

from sqlalchemy import Connection

from fmindex.errors import InputError
from fmindex.ingest.encoders import document
from fmindex.ingest.recipe import Recipe
from fmindex.ingest.tables import terms
from fmindex.store.definitions.columns import Source


def encode_query(connection: Connection, source: Source, recipe: Recipe | None, query: Any) -> Any:
    if recipe is None:
        return query
    query = (
        document.words_of(query)
        if recipe.kind == "document" and isinstance(query, str)
        else recipe.query(query)
    )
    if not isinstance(query, Counter):
        return query
    vector = terms.load(connection, source.schema, source.table, query).fold_in([query])[0]
    if not vector.any():
        raise InputError(
            f'No word of the query is known to the concepts of "{source.table}": try others. '
            "Very common words, and those of just one document or of later ones, are not."
        )
    return vector
