"""Many analyses over many sources; start reading at ``run.py``."""
