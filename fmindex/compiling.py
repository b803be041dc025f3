"""Compiling loops with numba."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

from numba import njit
from numba.extending import intrinsic

COMPILED_PACKAGES = ("cache", "mapping", "metrics")  # compiled code uses no others


def compiled[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """The result is kept on disk, unless no folder can be written, as in a read-only container."""

    def decorate(function: F) -> F:
        # numba checks only a function's own file, but compiles in its callees and constants from others.
        # It names what it keeps after the function, so that name takes in all of their sources.
        function.__qualname__ += f"_{_digest_of_sources()}"
        try:
            return cast(F, njit(cache=True, nogil=True, **options)(function))
        except RuntimeError:
            return cast(F, njit(nogil=True, **options)(function))

    return decorate


@cache
def _digest_of_sources() -> str:
    package = Path(__file__).parent
    sources = [
        Path(__file__),
        *sorted(path for name in COMPILED_PACKAGES for path in package.glob(f"{name}/*.py")),
    ]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def _count_ones(typing: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


ones: Any = intrinsic(_count_ones)  # the bits that are set in a word
