"""YAML to typed ops to variants."""
