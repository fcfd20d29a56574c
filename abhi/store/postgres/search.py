"""The search index on PostgreSQL. The scan of sign bits is exact, so it finds what SQLite finds."""

from abhi.recall.index import Kind, Scope, Seqs
from abhi.store.engine import NO_LIMIT, Engine
from abhi.store.postgres.terms import having
from abhi.store.search_sql import SqlSearchIndex


class PostgresSearchIndex(SqlSearchIndex):
    IS_WANTED = "= ANY(ARRAY(SELECT CAST(value AS BIGINT) FROM json_array_elements_text(:seqs)))"
    SPANS = "json_array_elements(:spans) AS span"
    JOINED = "string_agg(CAST(seq AS TEXT), ',' ORDER BY seq)"

    def __init__(self, db: Engine, pgvector: str) -> None:
        super().__init__(db)
        self._pgvector = pgvector

    def postings(self, kind: Kind, scope: Scope, term: str, limit: int | None = None) -> Seqs:
        query, values = having(kind, [term], scope)
        return self._seqs(f"{query} ORDER BY seq LIMIT :limit", values | {"limit": limit or NO_LIMIT})

    def _hamming_distance(self) -> str:
        return f"{self._pgvector}.hamming_distance(signs, (SELECT as_bits(:bits)))"
