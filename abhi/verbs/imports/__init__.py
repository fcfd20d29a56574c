"""Verbs that read other programs' conversations and notes into memory."""
