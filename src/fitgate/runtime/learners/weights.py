"""Where a pretrained model's weights are, and whether this machine can run them."""

import hashlib
import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from ..environment import CannotRunError
from ..errors import quote

FILES = ("config.json", "model.safetensors")  # Neither can hold code.
REQUIREMENT = "chronos-forecasting>=3,<4"  # What the extra `pretrained` installs.
FOLDER_VARIABLE = "FITGATE_WEIGHTS"
ANSWER_SECONDS = 10  # How long to wait for Hugging Face; its own library's default.


@dataclass(frozen=True)
class Weights:
    """Names one exact set of weights. A model stores this, and not the weights."""

    source: str  # A repository on Hugging Face, or a folder.
    revision: str  # The repository's commit, or the SHA-256 of the folder's files.
    is_folder: bool

    def locate(self) -> Path:
        """Return the folder that holds them, after a download if need be, or say what is amiss."""
        if not all(map(find_spec, ("chronos", "torch", "huggingface_hub"))):
            raise CannotRunError(
                "chronos needs fitgate's extra `pretrained`, which is not installed. Add it with "
                f'`pip install "{REQUIREMENT}"`.'
            )
        return self._checked_folder() if self.is_folder else self._downloaded()

    def _checked_folder(self) -> Path:
        if not self.revision:  # The folder had none when training began.
            raise CannotRunError(
                f"chronos finds no weights in {quote(self.source)}. Put {' and '.join(FILES)} "
                "there, or correct params.folder."
            )
        for name in filter(None, (self.source, os.environ.get(FOLDER_VARIABLE))):
            if folder_revision(name) == self.revision:
                return Path(name).expanduser()
        raise CannotRunError(
            f"The weights that chronos was judged with are not in {quote(self.source)}: they are "
            f"missing or have changed. Set {FOLDER_VARIABLE} to a folder that has them, or train "
            "again: in a project, with `dvc repro --force`."
        )

    def _downloaded(self) -> Path:
        import huggingface_hub as hub

        def fetch(name: str) -> str:
            cached = hub.try_to_load_from_cache(self.source, name, revision=self.revision)
            if isinstance(cached, str):
                return cached
            # One request first, since offline a download would try again for minutes.
            address = hub.hf_hub_url(self.source, name, revision=self.revision)
            hub.get_hf_file_metadata(address, timeout=ANSWER_SECONDS)
            return str(hub.hf_hub_download(self.source, name, revision=self.revision))

        try:
            paths = [fetch(name) for name in FILES]
        except Exception as error:  # Its errors have no common class.
            raise CannotRunError(
                f"chronos cannot get its weights, {self.source} at {self.revision}, from Hugging "
                f"Face ({type(error).__name__}). Check the name and the connection. To work "
                "offline, copy Hugging Face's cache here, or train with `params: {folder: ...}`."
            ) from None
        return Path(paths[0]).parent


def folder_revision(name: str) -> str:
    """Return the SHA-256 of the weights in a folder, or an empty string if it has none."""
    digest = hashlib.sha256()
    for path in (Path(name).expanduser() / file for file in FILES):
        if not path.is_file():
            return ""
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()
