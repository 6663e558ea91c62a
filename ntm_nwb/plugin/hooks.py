"""The four hooks. Each only announces classes, as ``{name: class}``."""

import pluggy

PROJECT = "ntm_nwb"  # also the entry-point group
API_VERSION = 1

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def ntm_word_encoders() -> dict[str, type]:  # type: ignore[empty-body]
    """Subclasses of ``WordEncoder``, by the name that ``--words`` takes."""


@hookspec
def ntm_topic_models() -> dict[str, type]:  # type: ignore[empty-body]
    """Subclasses of ``TopicModel``, by the name that ``ntm topics --method`` takes."""


@hookspec
def ntm_connectivity() -> dict[str, type]:  # type: ignore[empty-body]
    """Subclasses of ``Connectivity``, by the name that ``ntm connectivity --method`` takes."""


@hookspec
def ntm_reducers() -> dict[str, type]:  # type: ignore[empty-body]
    """Subclasses of ``Reducer``, by the name that ``ntm reduce --method`` takes."""
