"""What every other part of the debugger builds on."""
