"""The one expression language: Jinja at build time, small trees at run time."""
