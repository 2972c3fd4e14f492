"""A repro made of the user's own code, for a failure that no graph shows."""
