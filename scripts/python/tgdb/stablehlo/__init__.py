"""StableHLO, read and written. docs/xla.md describes it."""
