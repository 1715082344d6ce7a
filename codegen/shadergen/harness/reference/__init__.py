"""A call's inputs and right answers, and holding a run against them."""
