"""SQL for those who apply it by hand. It is written with no connection, so the server looks at the table."""

from dataclasses import asdict

from fmindex.store import templates
from fmindex.store.definitions import names
from fmindex.store.definitions.definition import Declaration


def create(declared: Declaration) -> str:
    """To run after `schema.upgrade_script`."""
    entry = asdict(declared) | {"metric": declared.metric_name, "functions": ""}
    return declared.render("index/offline.sql", declared=declared, entry=entry)


def drop(name: str) -> str:
    everything = templates.macros("index/remove.sql", ix=names.with_blanks(name, 1)).everything()
    return str(templates.fixed("database.sql").script(everything))
