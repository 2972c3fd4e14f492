"""From PyTorch's scripts, dumps and archives to graphs."""
