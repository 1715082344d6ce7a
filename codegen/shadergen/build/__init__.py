"""The pipeline from specs to a pack."""
