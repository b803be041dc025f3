"""The most that fmindex takes. Each is far above what users bring, and docs/operations.md lists them."""

from fmindex.errors import InputError

LENGTH = 65_536  # numbers in a vector or a series, bits in a string of them, or characters in a query
TEXT = 10_000_000  # characters in a row whose edit distance the server must compute
MATCHES = 5_000_000  # of one search, which come as a list
PAIRS = 100_000_000  # of one job, which wait in a temporary file
LINE = 16_000_000  # characters in a line of a file
UNPACKED_MB = 2_000  # of an .npz file, which is read whole

SEED_GROWTH = 4  # while its seeds hold fewer than k rows that count, a search takes so many times more


def require_length(length: int, what: str, units: str) -> None:
    if length > LENGTH:
        raise InputError(f"{what} {length:,} {units}, and the limit is {LENGTH:,}: cut or reduce it.")


def require_matches(count: int) -> None:
    if count > MATCHES:
        raise InputError(
            f"The search has over {MATCHES:,} matches, the limit: narrow it, or go by pages with after=."
        )


def require_pairs(count: float, most: int | None = None) -> None:
    if count > (most := most or PAIRS):
        raise InputError(
            f"There are over {most:,} pairs, the limit: take a smaller radius, or remove copies of rows."
        )
