"""The manifest, its reader and writer, and launch plans."""
