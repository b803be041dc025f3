"""SQL for those who apply it by hand. It is written with no connection, so the server looks at the table."""

import re
from dataclasses import asdict

from fmindex.store import templates
from fmindex.store.definitions import names
from fmindex.store.definitions.definition import Declaration


def create(declared: Declaration) -> str:
    """To run after `schema.upgrade_script`."""
    entry = asdict(declared) | {"metric": declared.metric_name, "functions": ""}

    def for_format(has_half_images: bool) -> str:
        own_names = declared.names._replace(has_half_images=has_half_images)
        sql = templates.macros("index/offline.sql", ix=own_names, metric=declared.traits)
        return re.sub(r"\0(\d+)\0", r"%\1$s", sql.statements(declared, entry).replace("%", "%%"))

    in_halves = for_format(has_half_images=True) if declared.traits.suits_halves else None
    sql = declared.sql("index/offline.sql")
    return str(sql.create(declared, for_format(has_half_images=False), in_halves, names.TABLE_FIELDS))


def drop(name: str) -> str:
    everything = templates.macros("index/remove.sql", ix=names.undescribed(name, 1)).everything()
    return str(templates.fixed("database.sql").script(everything))
