"""Finding, installing and calling outside tools."""
