"""Where the `fmindex` command starts."""

import atexit
import gc


def main() -> None:
    """Imports make no garbage, and the system frees all at exit, so neither is worth collecting for."""
    gc.disable()
    from fmindex.cli import app

    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
    app.main()


if __name__ == "__main__":
    main()
