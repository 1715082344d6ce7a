"""From validators' results to what a check reports."""
