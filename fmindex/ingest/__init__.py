"""From files to values: readers, encoders, and the tables that `add` fills."""
