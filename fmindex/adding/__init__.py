"""From files or values to an index, with no table made beforehand."""
