"""The tables that `add` makes, and how files and values get into them."""
