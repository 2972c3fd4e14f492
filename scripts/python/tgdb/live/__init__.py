"""What runs inside a program that tgdb observes, whichever framework the program uses."""
