"""A large matrix as its first concepts and its worst cells (Korn, Jagadish and Faloutsos, 1997)."""
