"""What `tgdb record` adds to an observed program. docs/runs.md has the format."""
