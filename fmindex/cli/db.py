"""The commands for the embedded server."""

from typing import TYPE_CHECKING

import typer

from fmindex.cli import output
from fmindex.cli.options import Json

if TYPE_CHECKING:
    from fmindex.embedded.server import Server

app = typer.Typer(help="Start, stop or name the embedded server.", no_args_is_help=True)


@app.command()
def start(as_json: Json = False) -> None:
    """Start the server, making it first if need be."""
    url = _server().start()
    output.result(as_json, {"url": url}, f"The embedded server is running at {url}")


@app.command()
def stop(as_json: Json = False) -> None:
    """Stop the server. Its data stays."""
    stopped = _server().stop()
    output.result(
        as_json, {"stopped": stopped}, f"The embedded server {'stopped' if stopped else 'was not running'}."
    )


@app.command()
def url(as_json: Json = False) -> None:
    """Print the server's URL, for psql or any other client. Starts it if need be."""
    url = _server().start()
    output.result(as_json, {"url": url}, url)


def _server() -> Server:
    from fmindex.embedded.server import Server  # only these commands should pay for loading it

    return Server()
