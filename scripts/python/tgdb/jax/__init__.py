"""XLA as a target, and the observer of programs in JAX."""
