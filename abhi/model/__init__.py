"""The data model: records, their versions, their byte form, and what a reader sees of them.

A record is a node, edge, conversation turn or grouping record (`kinds`). It is a set of versions (`record`), stored as
one line of JSON (`line`). Code that reads memory works with the visible records that those versions resolve to
(`visible`).
"""
