"""A Store on PostgreSQL with pgvector. It needs the `postgres` extra."""

from importlib.util import find_spec

from abhi.errors import WaggleError

if find_spec("psycopg") is None:
    raise WaggleError("PostgreSQL needs the psycopg package", "install Waggle with its `postgres` extra")
