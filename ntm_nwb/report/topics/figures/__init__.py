"""The figures about topics."""
