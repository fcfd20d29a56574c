"""Everything that decides what may leave a database, and the writers that obey it."""
