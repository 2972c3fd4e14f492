"""Checks a kernel, which is a black box, against a reference in PyTorch. See docs/check.md."""
