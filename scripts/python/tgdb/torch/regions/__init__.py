"""Graphs inside graphs: PyTorch's higher-order operators as nodes of a trace."""
