"""The ``ntm`` command: arguments, progress and messages."""
