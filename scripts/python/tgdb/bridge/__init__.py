"""The Python half of the bridge: the process that the tgdb program sends its jobs to."""
