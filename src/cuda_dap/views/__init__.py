"""What a stopped program shows, as lazy trees of values. Knows no DAP."""
