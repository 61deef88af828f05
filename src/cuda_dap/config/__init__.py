"""The launch and attach configuration."""
