"""Results to and from NWB files. Only writing imports pynwb."""

from ntm_nwb.store.atomic import atomic_write, write_text
from ntm_nwb.store.reading import holds_only_results, load
from ntm_nwb.store.target import check_target
from ntm_nwb.store.writing import save

__all__ = ["atomic_write", "check_target", "holds_only_results", "load", "save", "write_text"]
