"""What the checks need to know of a kind of plugin."""

from abc import ABC, abstractmethod
from typing import Any

import xarray as xr


class Bench(ABC):
    """A plugin with fresh inputs. It first learns a state, and then uses it.

    With ``pieces``, the same inputs come in small blocks.
    """

    stored = True  # whether a result keeps the state

    def __init__(self, plugin: Any, pieces: bool = False) -> None:
        self.plugin, self.pieces = plugin, pieces
        self.set_up()

    @abstractmethod
    def set_up(self) -> None:
        """Make the inputs."""

    @abstractmethod
    def inputs(self) -> dict[str, Any]:
        """What the plugin is handed and must leave unchanged, by name."""

    @abstractmethod
    def learn(self) -> Any:
        """The state."""

    @abstractmethod
    def use(self, state: Any) -> xr.Dataset:
        """All that the plugin returns, computed. A wrong shape raises."""

    @abstractmethod
    def check_labels(self, state: Any, found: xr.Dataset) -> None:
        """Raise unless each value stands under the name that it belongs to."""

    @abstractmethod
    def analyse(self) -> xr.Dataset:
        """The result of the whole workflow."""
