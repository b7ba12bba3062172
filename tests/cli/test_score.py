import json
import sys

import pytest
from projects import EXAMPLES, call, run


def score(name, *options, **keys):
    return call("score", name, *options, cwd=EXAMPLES, **keys)


def line(output, start):
    return next(line.split() for line in output.splitlines() if line.startswith(start))


def test_mae_ties_where_rmse_does_not():
    output = score(
        "steady_vs_blunder.csv", "--actual", "actual", "--predicted", "steady", "blunder"
    )
    assert line(output, "MAE") == ["MAE", "10,000", "10,000", "tie:", "steady,", "blunder"]
    assert line(output, "RMSE") == ["RMSE", "10,000", "22,361", "steady"]


def test_scores_are_in_the_unit_of_the_actual_values(tmp_path):
    (tmp_path / "rates.csv").write_text("rate,guess\n10%,11%\n20%,17%\n30%,32%\n")
    output = score(tmp_path / "rates.csv", "--actual", "rate", "--predicted", "guess")
    assert line(output, "MAE") == ["MAE", "2.000", "percentage", "points"]
    assert "actual 20.00%, predicted 17.00%" in output


def test_it_points_at_the_row_that_drives_the_gap():
    output = score("demand_forecast.csv", "--actual", "actual_demand", "--predicted", "forecast")
    assert line(output, "MAE")[1] == "46.25"
    assert line(output, "  line")[:2] == ["line", "9:"]
    assert "99%" in line(output, "  line")


def test_json_has_null_for_undefined_and_mase_takes_a_history(tmp_path):
    (tmp_path / "t.csv").write_text("y;p\n0;1,5\n4;2,5\n")
    (tmp_path / "past.csv").write_text("y\n1\n10\n4\n13\n")
    options = ["--history", tmp_path / "past.csv", "--season", 2, "--under", 3, "--json"]
    output = score(tmp_path / "t.csv", "--actual", "y", "--predicted", "p", *options)
    scores = json.JSONDecoder().raw_decode(output[output.index("{") :])[0]["p"]
    assert (scores["mape"], scores["mase"], scores["cost"]) == (None, 0.5, 3)
    assert "MAPE is undefined: a target is zero" in output


@pytest.mark.parametrize(
    ("name", "column", "message"),
    [
        ("demand_forecast.csv", "forcast", 'Did you mean "forecast"?'),
        ("demand_forcast.csv", "forecast", 'Did you mean "demand_forecast.csv"?'),
    ],
)
def test_a_misspelling_gets_the_near_match(name, column, message):
    assert message in score(name, "--actual", "actual_demand", "--predicted", column, ok=False)


def test_it_does_not_import_mlflow():
    script = "import sys, fitgate.cli, fitgate.cli.score; print('mlflow' in sys.modules)"
    assert run(sys.executable, "-c", script, cwd=EXAMPLES).strip() == "False"
