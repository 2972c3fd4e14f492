"""Looking inside Inductor, through PyTorch's private names."""
