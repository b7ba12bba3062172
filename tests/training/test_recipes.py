"""A champion of an earlier release is recognised by its recipe, so these values must not change."""

import pytest
from series import sales

import fitgate

TREES = {"objective": "quantile", "n_estimators": 15, "early_stopping_round": 0}
CANDIDATES = {
    "h": {"model": "huber"},
    "q": {"model": "lightgbm", "params": TREES},
    "c": {"model": "blend", "loss": "cost"},
}
SEARCHED = {"model": "tree", "final": "average", "search": {"space": {"max_depth": [2, 3]}}}


@pytest.mark.parametrize(
    ("sections", "recipes"),
    [
        (
            {"candidates": CANDIDATES | {"s": SEARCHED}},
            ["137abc9bea108751", "66a1450231df9de7", "3e07241a125342eb", "ddfe8b52063c2e6b"],
        ),
        (
            {
                "candidates": CANDIDATES,
                "forecast": {"horizon": 2},
                "evaluate": {"cost": {"under": 4}},
            },
            ["42e332260c7f3323", "d9c435b8fb6d001b", "8d9f562d9066ac5e"],
        ),
    ],
    ids=["rows", "forecast"],
)
def test_a_recipe_is_the_same_in_every_release_and_on_any_table(sections, recipes):
    index = fitgate.compare(sales(1, 2, 30), "units", **sections).outcome.comparison.index
    assert [index.candidates[name].recipe for name in sections["candidates"]] == recipes
