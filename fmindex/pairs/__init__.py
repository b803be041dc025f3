"""All pairs of rows within a radius."""
