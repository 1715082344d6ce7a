"""A variant to shader source, and generated lines back to their origins."""
