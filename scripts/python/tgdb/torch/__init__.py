"""PyTorch: reading its programs, and running graphs with eager and Inductor."""
