"""Embedding, ranking and extraction. It knows no database: `index` says what a search needs of one."""
