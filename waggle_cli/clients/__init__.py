"""Connecting assistants to Waggle by editing their configs. `plan` says what to change; `edits` changes it."""
