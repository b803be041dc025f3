"""All SQL, in the templates under `sql/`, and all database I/O."""
