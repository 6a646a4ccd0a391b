"""The public functions, wired together from settings."""
