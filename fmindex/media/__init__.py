"""From files to values: decoding, features and tables. Nothing here knows a database."""
