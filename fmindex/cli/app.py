"""The `fmindex` command."""

import logging
import re
import sys
from itertools import pairwise

import typer

import fmindex
from fmindex.cli import add, compress, db, demo, indexes, map, output, pairs, reindex, search, status, svd
from fmindex.cli.options import Commands

app = typer.Typer(
    cls=Commands,
    help=fmindex.__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, and so passwords
    rich_markup_mode=None,
)
app.command()(demo.demo)
app.command()(indexes.create)
app.command()(add.add)
app.command(context_settings={"ignore_unknown_options": True})(search.search)  # a query may start with -
app.command()(pairs.pairs)
app.command("map")(map.draw)
app.command()(svd.svd)
app.command()(compress.compress)
app.command()(reindex.reindex)
app.command()(status.status)
app.command()(status.verify)
app.command()(indexes.drop)
app.command()(indexes.upgrade)
app.add_typer(db.app, name="db")


def main() -> None:
    logger = logging.getLogger("fmindex")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    try:
        _refuse_a_stray_dsn(sys.argv)
        app()
    except fmindex.Error as error:
        output.say(f"fmindex: {error}")
        sys.exit(1)


def _refuse_a_stray_dsn(words: list[str]) -> None:
    """A usage error would quote it, with its password."""
    if any(
        re.match(r"postgres[\w+]*://\S*:\S*@", word) and before != "--dsn" for before, word in pairwise(words)
    ):
        raise fmindex.InputError("A DSN stands among the arguments: put --dsn before it.")
