"""Arrays of numbers of any size, read in bulk: their statistics, their differences, and their files."""
