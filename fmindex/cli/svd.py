"""The svd command."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import fmindex
from fmindex.cli import options, output
from fmindex.cli.options import Columns, Decimal, Encoding, Header, Json, Label, Quotes, Separator
from fmindex.errors import InputError

SHOWN_CONCEPTS = 10


def svd(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A table of numbers, or a sparse .mtx or .npz.")
    ],
    k: Annotated[int | None, typer.Option("-k", min=1, help="How many concepts.")] = None,
    energy: Annotated[
        float | None, typer.Option(help="Or the share of the energy to keep. Else 0.9.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="How many rows and columns to show, heaviest first.")] = 20,
    columns: Columns = None,
    label: Label = None,
    header: Header = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    separator: Separator = None,
    quotes: Quotes = None,
    as_json: Json = False,
) -> None:
    """Find a matrix's concepts: their strengths, their weights on rows and columns, and their blobs."""
    from fmindex.ingest.readers import matrices

    if energy is not None and (k is not None or not 0 < energy <= 1):
        raise InputError("Give either -k, or an --energy above 0 and up to 1, such as 0.9.")
    how = options.reading(columns, label, header, decimal, encoding, separator, quotes)
    matrix, rows, names, *_ = matrices.dense_or_sparse(file, how)
    found = fmindex.SVD(k or energy or 0.9).fit(matrix)
    if not found.n_components_:
        raise InputError(f"{file} is all zeros, and so has no concepts.")
    blobs = [([rows[it] for it in blob.rows], [names[it] for it in blob.columns]) for blob in found.blobs_]
    concepts = list(
        enumerate(zip(found.singular_values_.tolist(), found.energy_.tolist(), blobs, strict=True), 1)
    )
    weights = {"row": (rows, found.row_weights_), "column": (names, found.components_.T)}
    if as_json:
        output.records(
            {"concept": number, "strength": strength, "energy": share, "rows": blob[0], "columns": blob[1]}
            for number, (strength, share, blob) in concepts
        )
        for what, (labels, numbers) in weights.items():
            output.records(
                {what: it, "weights": own.tolist()} for it, own in zip(labels, numbers, strict=True)
            )
        return
    so_far = found.energy_.cumsum()
    output.table(
        ["concept", "strength", "energy", "so far"],
        [
            (n, f"{strength:.5g}", f"{share:.1%}", f"{so_far[n - 1]:.1%}")
            for n, (strength, share, _) in concepts
        ],
    )
    for what, (labels, numbers) in weights.items():
        _print_weights(what, labels, numbers[:, :SHOWN_CONCEPTS], top)
    print()
    for number, (_, _, blob) in concepts[:SHOWN_CONCEPTS]:
        print(output.shown(f"blob {number}: " + " × ".join(_listed(side, top // 2 + 1) for side in blob)))
    if max(len(rows), len(names)) > top or len(concepts) > SHOWN_CONCEPTS:
        output.say("Only the heaviest are shown. --json gives all weights.")


def _print_weights(what: str, labels: list[str], weights: Any, top: int) -> None:
    heaviest = np.sort(np.argsort(-abs(weights).max(axis=1), kind="stable")[:top])
    print()
    output.table(
        [what, *(f"concept {number + 1}" for number in range(weights.shape[1]))],
        [(labels[row], *(f"{it + 0.0: .2f}" for it in weights[row].round(2))) for row in heaviest],
    )


def _listed(labels: list[str], most: int) -> str:
    return ", ".join(labels[:most]) + (f" and {len(labels) - most:,} more" if len(labels) > most else "")
