"""One DAP session."""
