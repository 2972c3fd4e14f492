"""Reading and writing the scripts of nvFuser, without nvFuser."""
