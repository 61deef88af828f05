"""Reports on core dumps and hung processes."""
