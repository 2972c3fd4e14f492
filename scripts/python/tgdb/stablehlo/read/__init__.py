"""Spells the ops of StableHLO and CHLO in those of a graph."""
