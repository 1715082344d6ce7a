"""Starting a project: the starter op, or ops copied from the library."""
