"""The analyses, from a source to a result."""
