"""Where a memory is kept: the `Store` protocol, and its SQLite and PostgreSQL implementations.

All SQL is in this package. A `seq` is a row's number, which each write of a record replaces with a higher one, so that
indexes can tell what is new.
"""
