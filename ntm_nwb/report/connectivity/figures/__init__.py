"""The figures about connectivity. Each is drawn from a ``Wiring``."""
