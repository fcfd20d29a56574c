"""Everything that decides what may leave a database, and the writers that obey it.

Start at `clearance`. It calls `filter` (view, private marks, ignore rules, redaction) and then `secret_scan`. Its
callers are `write_file`, `write_text` and `push_plan`.
"""
