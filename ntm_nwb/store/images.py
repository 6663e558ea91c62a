"""Write a NIfTI image, wholly or not at all."""

import gzip
from pathlib import Path
from typing import Any

from ntm_nwb.errors import NtmError
from ntm_nwb.store.atomic import AnyPath, atomic_write


def write_image(image: Any, path: AnyPath) -> Path:
    """Compressed if ``path`` ends in .gz."""
    name = Path(path).name.lower()
    if not name.endswith((".nii", ".nii.gz")):
        raise NtmError(f"cannot write NIfTI to {path}.\nGive a name that ends in .nii or .nii.gz.")
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        if name.endswith(".gz"):
            with gzip.GzipFile("", "wb", 1, file, mtime=0) as packed:
                image.to_stream(packed)
        else:
            image.to_stream(file)
    return Path(path).expanduser()
