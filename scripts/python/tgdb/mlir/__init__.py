"""The targets that read the torch dialect."""
