"""Running a variant's test calls in the sanitizer."""
