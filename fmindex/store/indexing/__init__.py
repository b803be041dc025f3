"""Reading rows and writing images, for reindex and verify."""
