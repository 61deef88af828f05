"""Files, processes and tools of the machine. Knows neither DAP nor MI."""
