"""From a caller's arguments to planned dispatches, and the barriers between those."""
