"""The part of the report about connectivity."""
