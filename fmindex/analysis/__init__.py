"""Maps for people to look at. These need no database."""
