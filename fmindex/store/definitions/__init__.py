"""What an index is, and the objects that make it up in the database."""
