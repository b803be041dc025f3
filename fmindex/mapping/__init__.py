"""Mappings turn values into images whose distances never overstate the true ones."""
