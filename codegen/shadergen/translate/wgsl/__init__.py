"""The front end: WGSL text to a typed tree, one declaration at a time."""
