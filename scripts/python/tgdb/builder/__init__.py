"""Writing .tg files."""
