"""The files that make a folder an MLflow model, which carries its code under a name of its own.

MLflow only puts a model's code at the front of sys.path, where a package that is already imported
wins. So the copy of `runtime` is named by its content, and equal names mean equal code.
"""

import json
import re
from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from fitgate import runtime
from fitgate.files import Folder, fingerprint
from fitgate.runtime.card import Card
from fitgate.runtime.environment import python_version
from fitgate.runtime.predictor import FUNCTION
from fitgate.runtime.serving import input_columns
from fitgate.runtime.storage import unpacked

MLMODEL = "MLmodel"
FORMAT_1_LOADER = "fitgate.modeling.shipped"
_ALWAYS_IMPORTED = ("numpy", "pandas", "pyarrow", "pydantic")


@cache
def carried(*only: str) -> tuple[str, Mapping[str, bytes]]:
    """Return the name and the files of a copy of the runtime package, or of `only` some modules."""
    source = Folder(Path(runtime.__file__).parent)
    files = {name: source[name] for name in only or sorted(source) if name.endswith(".py")}
    package = package_name(files)
    return package, {f"{package}/{name}": content for name, content in files.items()}


def package_name(files: Mapping[str, bytes]) -> str:
    """Name a copy of the runtime by its files, which are given by their paths inside it."""
    names = sorted(files)
    return f"fitgate_{fingerprint(names, *(files[name] for name in names))}"


def identity(card: bytes, package: str) -> str:
    """Return a model's id: a hash of its code's name and its card, which lists each file's hash."""
    fields = json.loads(card)
    del fields["fingerprint"], fields["versions"]  # `fit` stands for the versions.
    return fingerprint(fields, package)


@lru_cache
def flavor(mlmodel: bytes) -> Mapping[str, str]:
    """Return where a model keeps its `data` and `code`, and its `loader_module`."""
    given = yaml.safe_load(mlmodel)["flavors"]["python_function"]
    return {key: given[key].replace("\\", "/") for key in ("data", "code", "loader_module")}


def python_of(mlmodel: bytes) -> str:
    """Return the version of Python that a model of format 2 or later asks for, as in "3.11"."""
    return str(yaml.safe_load(mlmodel)["flavors"]["python_function"]["python_version"])


def wrap(card: Card, data: Mapping[str, bytes], requirements: Collection[str]) -> dict[str, bytes]:
    """Return every file of a model's folder. The same model gives the same bytes on any system."""
    package, code = carried()
    libraries = _libraries(card, data)
    versions = {name: card.versions.get(name) or metadata.version(name) for name in libraries}
    pins = sorted({f"{name}=={version}" for name, version in versions.items()}.union(requirements))
    mlflow = metadata.version("mlflow")  # Only an environment that MLflow builds has it.
    python = card.python or python_version()
    # Data and code have folders of their own names, so that replacing MLmodel swaps all at once.
    function = {"code": "code", "data": f"data/{card.fingerprint}", "python_version": python}
    function |= {"loader_module": f"{package}.serving"}
    environments = {"conda": "conda.yaml", "virtualenv": "python_env.yaml"}
    flavors: dict[str, Any] = {"python_function": function | {"env": environments}}
    if "lightgbm" in libraries:  # Only for this flavor does MLflow put OpenMP in a Docker image.
        flavors["lightgbm"] = {"lgb_version": versions["lightgbm"]}
    described = {
        MLMODEL: {
            "flavors": flavors,
            "metadata": {"candidate": card.candidate},
            "mlflow_version": mlflow,
            "model_uuid": card.fingerprint,
            "signature": _signature(card),
        },
        "python_env.yaml": {
            "python": python,
            "build_dependencies": ["pip"],
            "dependencies": ["-r requirements.txt", f"mlflow=={mlflow}"],
        },
        "conda.yaml": {
            "name": "fitgate-model",
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": [*pins, f"mlflow=={mlflow}"]}],
        },
    }
    files = {name: _yaml(content) for name, content in described.items()}
    files["requirements.txt"] = "".join(f"{pin}\n" for pin in pins).encode()
    files |= {f"code/{name}": content for name, content in code.items()}
    return files | {f"{function['data']}/{name}": content for name, content in data.items()}


def _libraries(card: Card, data: Mapping[str, bytes]) -> set[str]:
    """Return the libraries that it imports to predict, but for those of the user's own code."""
    names = set(_ALWAYS_IMPORTED)
    if _runs_lightgbm(card, data):
        names |= {"lightgbm", "scipy"}
    if card.forecast:
        names.add("scipy")
    if card.pickled or FUNCTION in data:  # XGBoost needs scikit-learn, and does not say so.
        names |= {"cloudpickle", "scikit-learn", "scipy"}
    return names


def _runs_lightgbm(card: Card, data: Mapping[str, bytes]) -> bool:
    """Whether it predicts with that library. Most trees are evaluated with numpy."""
    files = [*card.members, *([card.spread] if card.spread and not card.forecast else [])]
    return any(re.search(rb"trees\.Booster|lightgbm", unpacked(data[file])) for file in files)


def migration(mlmodel: bytes) -> dict[str, bytes]:
    """Return the files to add to a model of format 1, so that MLflow runs it on its own code."""
    if flavor(mlmodel)["loader_module"] != FORMAT_1_LOADER:
        return {}
    package, code = carried("__init__.py", "format1.py", "isolation.py")
    described = yaml.safe_load(mlmodel)
    loader = {"code": "loader", "loader_module": f"{package}.format1"}
    described["flavors"]["python_function"] |= {**flavor(mlmodel), **loader}
    return {f"loader/{name}": content for name, content in code.items()} | {
        MLMODEL: _yaml(described)
    }


def _yaml(content: Any) -> bytes:
    return str(yaml.safe_dump(content)).encode()


def _signature(card: Card) -> dict[str, str]:
    # Any type: MLflow's own refuse an int for a double and a blank for an int, and the model
    # types its columns itself.
    spec = card.forecast
    inputs = [
        {"type": "any", "name": name, "required": column.header == column.name and not spec}
        for name, column in input_columns(card).items()
    ]
    outputs = [{"type": "double", "name": name, "required": True} for name in card.outputs]
    keys = (*spec.series, spec.time) if spec else ()
    outputs = [{"type": "any", "name": name, "required": True} for name in keys] + outputs
    params: list[dict[str, Any]] = [
        {"name": "quantiles", "type": "double", "default": [], "shape": [-1]}
    ]
    if spec:
        params.append({"name": "by", "type": "string", "default": [], "shape": [-1]})
        params.append({"name": "total", "type": "boolean", "default": False, "shape": None})
    else:
        params.append({"name": "outside", "type": "boolean", "default": False, "shape": None})
    parts = {"inputs": inputs, "outputs": outputs, "params": params}
    return {name: json.dumps(part) for name, part in parts.items()}
