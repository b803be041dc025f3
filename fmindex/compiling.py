"""Compiling loops with numba."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit
from numba.extending import intrinsic


def compiled[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """The result is kept on disk, unless no folder can be written, as in a read-only container."""

    def decorate(function: F) -> F:
        try:
            return cast(F, njit(cache=True, nogil=True, **options)(function))
        except RuntimeError:
            return cast(F, njit(nogil=True, **options)(function))

    return decorate


def _count_ones(typing: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


ones: Any = intrinsic(_count_ones)  # the bits that are set in a word
