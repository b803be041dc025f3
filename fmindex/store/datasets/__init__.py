"""The tables that fmindex makes for its users: of files, of terms, of matrices and of the demo."""
