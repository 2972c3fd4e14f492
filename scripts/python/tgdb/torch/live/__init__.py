"""Recordings of the compiled calls that a running PyTorch program makes."""
