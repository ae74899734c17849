"""Files, batches, digests and progress bars, for every other layer."""
