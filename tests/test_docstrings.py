"""`help()` is a notebook's manual, so all that a user can call or hold is documented in full."""

import inspect
import re
from functools import cached_property

import pytest

import fitgate
from fitgate.model.fitted_regressor import FittedRegressor
from fitgate.model.model import ForecastModel, RowModel
from fitgate.monitoring.findings import Monitored
from fitgate.report.gallery import Picture

EXPORTED = [getattr(fitgate, name) for name in fitgate.__all__]
# A model has other members too, which the pipeline uses and the manual does not name.
OF_MODELS = [
    fitgate.Model.monitor,
    fitgate.Model.save,
    RowModel.predict,
    RowModel.explain,
    RowModel.as_estimator,
    ForecastModel.forecast,
]


def members(cls):
    """The functions behind its own public methods and properties."""
    for name, member in vars(cls).items():
        if isinstance(member, property | cached_property):
            member = getattr(member, "fget", None) or member.func
        if inspect.isfunction(member) and not name.startswith("_"):
            yield member


def sections(thing):
    parts = re.split(r"^(\w+)\n-{3,}\n", inspect.cleandoc(thing.__doc__ or ""), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def names_in(section):
    """The names that a section's entries start with, as in `data, clean : dict`."""
    heads = re.findall(r"^\S[^:\n]*", section, re.MULTILINE)
    return set(re.findall(r"\w+", " ".join(heads)))


@pytest.mark.parametrize(
    "function",
    [
        *filter(inspect.isfunction, EXPORTED),
        *OF_MODELS,
        *members(fitgate.Result),
        *members(fitgate.Regressor),
        *members(Monitored),
        *members(FittedRegressor),
        *members(Picture),
    ],
    ids=lambda function: function.__qualname__,
)
def test_a_public_function_has_its_parameters_what_it_returns_and_an_example(function):
    found, signature = sections(function), inspect.signature(function)
    assert names_in(found.get("Parameters", "")) == signature.parameters.keys() - {"self"}
    assert "Returns" in found or signature.return_annotation is None
    assert ">>> " in found.get("Examples", "")


@pytest.mark.parametrize(
    "cls", [*filter(inspect.isclass, EXPORTED), Monitored, FittedRegressor, Picture]
)
def test_a_public_class_has_an_example(cls):
    assert ">>> " in sections(cls).get("Examples", "")


def test_the_regressor_documents_each_of_its_parameters():
    documented = names_in(sections(fitgate.Regressor)["Parameters"])
    assert documented == fitgate.Regressor().get_params().keys()
