"""Running and stopping the program."""
