"""`check` for a reference in JAX."""
