"""Running a network: prefix trees, batches, transfers to and from a device, and caches."""
