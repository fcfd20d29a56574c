"""A memory that a team shares: tenants, keys, what each key may reach, the audit log and retention."""
