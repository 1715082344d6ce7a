"""Choosing the sizes, attributes and views that a variant is tested on."""
