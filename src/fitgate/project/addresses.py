"""The model that a user names: by its folder, or by an address in the registry."""

import os
import re
import tempfile
from contextlib import chdir
from pathlib import Path

from fitgate.config import Tracking, load_params
from fitgate.model.model import Model
from fitgate.project import paths
from fitgate.runtime.errors import FitgateError


def open_model(reference: str | None) -> Model:
    """Return the model in a folder or at a `models:/` address; by default, the project's own."""
    root = paths.find_root()
    if reference is None:
        return Model.read(Path(os.path.relpath(root or "."), paths.SHIPPED))
    if not reference.startswith("models:"):
        return Model.read(Path(reference))
    if not (address := re.fullmatch(r"models:/([^/@]+)(/\d+|@.+)", reference)):
        raise FitgateError(f"{reference}: write it as models:/NAME/2 or models:/NAME@champion.")

    from fitgate.tracking import registry  # A second's import, which a folder does not need.
    from fitgate.tracking.store import open_store

    with chdir(root or "."), tempfile.TemporaryDirectory() as scratch:
        tracking = load_params(paths.PARAMS).tracking if root else Tracking()
        with open_store(tracking, paths.origin(), only_read=True) as store:
            version = registry.at_address(store, address[1], address[2])
            registry.download(store, version, Path(scratch))
        return Model.read(Path(scratch))
