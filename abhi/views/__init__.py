"""Views: cutting a snapshot down to what its owner meant to share."""
