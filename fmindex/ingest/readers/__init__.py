"""Reading tables of values from files."""
