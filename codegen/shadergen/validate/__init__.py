"""A module for each validator, the runner that batches their work, and device limits."""
