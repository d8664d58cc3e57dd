"""Pack a run as evidence, and check such an archive."""
