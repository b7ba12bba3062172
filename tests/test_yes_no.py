"""A yes/no target is predicted as a probability, from reading it to monitoring it."""

import json
import re

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from mlflow.pyfunc import scoring_server
from projects import Project, run
from releases import check_out
from samples import fit
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss

import fitgate
from fitgate import FitgateError
from fitgate.cli import score
from fitgate.config import Format
from fitgate.evaluation.diagnostics import calibration
from fitgate.evaluation.metric import Actuals
from fitgate.evaluation.segments import Grouping
from fitgate.monitoring.batch import read_batch, with_predictions
from fitgate.monitoring.validation import validate
from fitgate.monitoring.validation.references import RowReference
from fitgate.proposal import propose
from fitgate.report import pages
from fitgate.runtime.privacy import MIN_ROWS
from fitgate.runtime.target_kind import YES_NO

LOGISTIC = {"logistic": {"model": "logistic"}}
RARE = -5.7  # The log odds at which about one row in a hundred is a yes.


def churn(rows=800, seed=0, level=-1.0, labels=("stayed", "left")):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)), columns=["calls", "years", "noise"])
    is_yes = random.random(rows) < expit(level + 1.2 * table["calls"] - 0.8 * table["years"])
    return table.assign(churn=np.where(is_yes, labels[1], labels[0]))


def swapped(table):
    return table.assign(churn=np.where(table["churn"] == "left", "stayed", "left"))


def compare(table, metric=None, candidates=LOGISTIC, **sections):
    return fitgate.compare(table, "churn", metric, candidates=candidates, **sections)


def proposed(values, **data):
    table = churn(120).assign(churn=pd.Series(values * 120)[:120])
    return propose({"data": {"target": "churn"} | data}, table, "quick", "test")


@pytest.fixture(scope="module")
def result():
    return compare(churn())


@pytest.mark.parametrize(
    ("values", "positive", "expected"),
    [
        ([1, 1, 0], None, [1, 1, 0]),
        ([True, True, False], None, [1, 1, 0]),
        (["Yes", "yes ", "NO", "N/A"], None, [1, 1, 0]),
        (["stayed", "Stayed", "left"], None, [0, 0, 1]),
        (["paid", "paid", "not paid"], None, [1, 1, 0]),
        (["positive", "positive", "negative"], None, [1, 1, 0]),
        (["none", "none", "fraud"], None, [0, 0, 1]),
        (["<=50K", "<=50K", ">50K"], None, [0, 0, 1]),
        (["stayed", "stayed", "left"], "STAYED", [1, 1, 0]),
        (["yes", "yes", "no"], False, [0, 0, 1]),
        ([1, 2, 2], 2, [0, 1, 1]),
    ],
)
def test_the_label_that_counts_as_yes_is_said_and_written_down(values, positive, expected):
    proposal = proposed(values, **({} if positive is None else {"positive": positive}))
    assert proposal.cleaned.rows["churn"][:3].tolist() == expected
    assert proposal.params.selection.metric == "log_loss"
    assert "is a yes/no target" in proposal.cleaned.report.notices[0]
    again = proposed(values, positive=proposal.params.data.positive)
    assert again.cleaned.rows.equals(proposal.cleaned.rows)


@pytest.mark.parametrize("values", [[1, 2], [0, 5], [0, 1, 2], ["0%", "100%"]])
def test_other_numbers_stay_a_quantity(values):
    assert proposed(values).cleaned.schema.target.outcomes is None


@pytest.mark.parametrize(
    ("values", "data", "message"),
    [
        (["red", "green", "blue"], {}, "holds 3 labels.*fitgate does regression"),
        (["none", "mild", "severe"], {}, "holds 3 labels"),
        (["yes", "no", "yes", "maybe"], {}, "maybe.*data.missing"),
        ([0, 1, 2], {"positive": 1}, "needs a target of two labels"),
        (["a", "b"], {"positive": "c"}, 'data.positive is "c"'),
    ],
)
def test_a_target_that_is_not_two_labels_is_refused(values, data, message):
    with pytest.raises(FitgateError, match=message):
        proposed(values, **data)


def test_the_scores_and_the_fit_are_scikit_learns(result):
    test = result.predictions.query("part == 'test'")
    scores = result.leaderboard.loc["logistic"]
    assert scores["test_log_loss"] == pytest.approx(log_loss(test["actual"], test["logistic"]))
    assert scores["test_brier"] == pytest.approx(brier_score_loss(test["actual"], test["logistic"]))
    x, y = churn().drop(columns="churn"), churn()["churn"] == "left"
    ours = compare(churn(), candidates={"plain": {"model": "logistic", "params": {"alpha": 0}}})
    predicted = ours.model.predict(x)["prediction"]
    theirs = LogisticRegression(C=1e9, tol=1e-8).fit(x, y).predict_proba(x)[:, 1]
    assert predicted.to_numpy() == pytest.approx(theirs, abs=1e-3)
    assert result.model.predict(x)["prediction"].sum() == pytest.approx(y.sum(), rel=1e-3)
    assert result.leaderboard.index.tolist() == ["logistic", "baseline_mean"]


def test_a_handful_of_yes_rows_does_not_make_logistic_overfit():
    def loss_over_base_rate(seed):
        noise = np.random.default_rng(seed).normal(size=(5400, 15))
        table = churn(5400, seed, level=-5).join(pd.DataFrame(noise).add_prefix("noise"))
        x, y = table.drop(columns="churn"), (table["churn"] == "left").to_numpy(float)
        predicted = fit("logistic", x[:400], y[:400]).predict(x[400:])
        return log_loss(y[400:], predicted) / log_loss(y[400:], np.full(5000, y[:400].mean()))

    assert max(map(loss_over_base_rate, range(1, 11))) < 1.1


def test_every_candidate_gives_probabilities_that_add_up():
    candidates = {
        "linear": {"model": "linear"},
        "tree": {"model": "tree"},
        "boost": {"model": "lightgbm", "params": {"objective": "binary"}},
        "own": {"model": LogisticRegression},
        "blend": {"model": "blend", "loss": "log_loss"},
    }
    found = compare(churn(), candidates=candidates)
    predicted = found.predictions[[*candidates]]
    assert 0 < predicted.min(axis=None) < predicted.max(axis=None) < 1
    assert predicted.sum().to_numpy() == pytest.approx(found.predictions["actual"].sum(), rel=0.1)
    assert predicted["own"].nunique() > 700
    assert found.leaderboard["cv_log_loss"]["blend"] < found.leaderboard["cv_log_loss"]["boost"]
    far_out = churn(2).assign(calls=[-1e6, 1e6])
    assert found.model.predict(far_out)["prediction"].between(0, 1, "neither").all()


def test_a_metric_must_suit_the_target(result):
    for choose in (result.select, lambda metric: compare(churn(), metric)):
        with pytest.raises(FitgateError, match="Set `metric: log_loss`"):
            choose("mae")
    assert result.select("brier").shipped
    with pytest.raises(FitgateError, match="is a quantity"):
        compare(churn(labels=(1, 2)), "log_loss")


def test_rare_rows_are_spread_over_the_test_and_the_folds():
    found = compare(churn(2000, level=RARE))
    yes = found.predictions.groupby("fold", dropna=False)["actual"].sum()
    assert yes.min() > 0
    assert np.ptp(yes[:5]) <= 1
    assert np.isfinite(found.leaderboard[["cv_log_loss", "test_log_loss"]]).all(axis=None)


@pytest.mark.parametrize("level", [-1, RARE])
@pytest.mark.parametrize("cells", [(0, 1), ("open", "closed"), (np.nan, 3.0), (0.0, None)])
def test_a_feature_that_tells_every_outcome_is_a_leak(level, cells):
    table = churn(3000, level=level)
    when_yes = table["noise"].abs() + 1 if cells[1] is None else cells[1]
    table["refund"] = np.where(table["churn"] == "left", when_yes, cells[0])
    with pytest.raises(FitgateError, match='"refund" alone gives'):
        compare(table)


def test_a_flag_that_catches_some_of_a_rare_outcome_is_no_leak():
    table = churn(2000, level=-3.5)
    table["complained"] = ((table["churn"] == "left") & (table["noise"] > 0)).astype(int)
    found = compare(table)
    assert found.shipped
    assert "complained" not in found.verdict


def test_each_route_gives_a_probability_and_no_interval(result, tmp_path):
    rows = churn(4, seed=1).drop(columns="churn")
    predicted = result.model.predict(rows)
    assert [*predicted] == [*result.model.predict(rows[:0])] == ["prediction"]
    why = result.model.explain(rows).filter(like="why_").sum(axis=1)
    assert why.to_numpy() == pytest.approx(predicted["prediction"])
    with pytest.raises(FitgateError, match="has no quantiles"):
        result.model.predict(rows, quantiles=[0.9])
    result.model.save(tmp_path / "model")
    served = mlflow.pyfunc.load_model(str(tmp_path / "model"))
    body, schema = rows.to_csv(index=False).encode(), served.metadata.get_input_schema()
    answer = json.loads(scoring_server.invocations(body, "text/csv", served, schema).response)
    pd.testing.assert_frame_equal(pd.DataFrame(answer["predictions"]), predicted)
    assert served.metadata.get_output_schema().input_names() == ["prediction"]


def test_score_needs_to_be_told_which_label_is_yes(tmp_path):
    path = tmp_path / "scored.csv"
    path.write_text("churn,p\nleft,0.8\nleft,0.4\nstayed,0\n")
    arguments = [str(path), "--actual", "churn", "--predicted", "p", "--json"]
    assert "--positive" in str(CliRunner().invoke(score.command, arguments).exception)
    output = CliRunner().invoke(score.command, [*arguments, "--positive", "left"]).stdout
    assert json.loads(output)["p"]["log_loss"] == pytest.approx(-np.log(0.8 * 0.4) / 3)


def test_both_scores_take_weights_and_a_sure_miss_as_scikit_learn_does():
    actual, predicted, weights = [True, False, True], [0, 0.3, 0.9], [1, 2, 3]
    scores = fitgate.score(actual, predicted, weights=weights)
    for name, theirs in {"log_loss": log_loss, "brier": brier_score_loss}.items():
        assert scores[name] == pytest.approx(theirs(actual, predicted, sample_weight=weights))
    assert fitgate.score(actual, [0, 0.3, 1.2])["log_loss"] is None
    assert "log_loss" not in fitgate.score([1, 2, 3], predicted)


def test_the_page_shows_calibration_in_place_of_the_interval(result, tmp_path):
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Calibration, with 95% intervals" in page
    assert "calibration" in result.plots
    assert "prediction interval" not in page
    assert "Predicted against actual" not in page


def test_a_closer_look_has_labels_and_the_brier_score_in_place_of_mae(result):
    page = pages.render(result.outcome, None)["report.html"]
    closer = page.partition("<article>")[2].partition("</article>")[0]
    assert "MAE" not in closer
    assert set(re.findall(r'data-label="Actual">(.*?)<', closer)) <= {"left", "stayed"}
    assert "rise in Brier score" in result.plots["importance"].svg
    assert "RMSE" not in result.verdict
    assert result.leaderboard.columns[:4].str.endswith(("log_loss", "brier")).all()


def test_importance_is_the_rise_in_the_brier_score():
    # A flag that makes a yes 90% or 10% likely: 0.09 as it is, and 0.41 when shuffled.
    random = np.random.default_rng(0)
    flag = random.integers(0, 2, 4000)
    table = pd.DataFrame({"flag": flag, "churn": random.random(4000) < 0.1 + 0.8 * flag})
    assert compare(table).importance["importance"]["flag"] == pytest.approx(0.32, abs=0.04)


def test_a_label_whose_probabilities_are_off_is_named_among_many():
    random, labels = np.random.default_rng(0), np.repeat(np.arange(40), [400] * 39 + [200])
    predicted, true = np.where(labels == 39, 0.02, 0.5), np.where(labels == 39, 0.25, 0.5)
    errors = predicted - (random.random(len(labels)) < true)
    found = Grouping.of(pd.Series(labels).astype(str), YES_NO).segments(errors)
    assert [part.label for part in found if part.is_weak] == [found[0].label] == ["39"]


def test_score_prints_only_what_can_judge_probabilities(tmp_path):
    path = tmp_path / "scored.csv"
    path.write_text("churn,p,units\n1,0.8,2\n1,0.4,1\n0,0.1,0\n")
    arguments = [str(path), "--actual", "churn", "--predicted"]
    output = CliRunner().invoke(score.command, [*arguments, "p"]).output
    assert "Brier score" in output
    assert not re.search("MAE|MAPE|MASE|gap", output)
    assert "MAE" in CliRunner().invoke(score.command, [*arguments, "units"]).output


def test_no_bin_of_the_calibration_shows_a_row():
    predicted = np.repeat([0.1, 0.2, 0.5, 0.9], [1, 60, 38, 1])
    actual = (predicted > 0.3).astype(float)
    bins = calibration(Actuals(actual), predicted)
    assert bins["rows"].min() >= MIN_ROWS
    assert bins["rows"] @ bins[["predicted", "observed"]].to_numpy() == pytest.approx([32, 39])


@pytest.mark.parametrize("level", [0, -2, RARE])
def test_true_probabilities_are_seldom_taken_for_broken_rows(level):
    model = compare(churn(3000, level=level)).model
    batches = (churn(rows, seed, level) for seed, rows in enumerate([50, 300, 1500] * 10, 1))
    for rows in batches:  # The monitor's own steps up to its faults, without all its scores.
        batch, _ = read_batch(model, rows, Format(), None)
        assert validate(RowReference.of(model), with_predictions(model, batch.unseen)[0]) == []


FAULTS = {
    "never loaded": lambda rows: rows.assign(churn="stayed"),
    "swapped": swapped,
    "out of step": lambda rows: rows.assign(churn=np.roll(rows["churn"], 1)),
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_broken_outcomes_stop_the_gate_and_the_monitor(result, fault):
    broken = fault(churn(400, seed=1))
    assert result.model.monitor(broken).action == "mend"
    assert not compare(pd.concat([churn(), broken], ignore_index=True), champion=result).shipped


def test_sound_outcomes_pass_the_gate_and_the_monitor(result):
    new = churn(400, seed=1)
    assert compare(pd.concat([churn(), new], ignore_index=True), champion=result).shipped
    for batch in (new, new.sort_values("churn"), new.assign(churn=new["churn"].str.upper())):
        found = result.model.monitor(batch)
        assert found.action == "none"
    assert "coverage" not in found.scores
    expected = log_loss(new["churn"] == "left", result.model.predict(new)["prediction"])
    assert found.scores["log_loss"].value == pytest.approx(expected)
    with pytest.raises(FitgateError, match='"gone" is not "stayed" or "left"'):
        result.model.monitor(new.replace("left", "gone"))


def test_a_few_more_of_a_rare_outcome_are_no_reason_to_retrain():
    model = compare(churn(3000, level=RARE)).model
    batch = churn(200, seed=1, level=RARE).assign(churn="stayed")
    batch.loc[[20, 70, 120, 170], "churn"] = "left"
    found = model.monitor(batch)
    assert found.scores["log_loss"].value > 1.5 * found.scores["log_loss"].promised
    assert found.action == "wait"


def test_the_predicted_label_cannot_flip_between_retrains(result):
    table = churn(seed=2, level=1)
    assert 'Set data.positive to "left"' in compare(table, champion=result).verdict
    assert not compare(swapped(churn()), data={"positive": "left"}, champion=result).shipped


def test_a_forecast_takes_0_and_1_as_a_quantity():
    days = pd.date_range("2024-01-01", periods=140)
    is_open = (days.day_of_week < 5) ^ (np.random.default_rng(0).random(140) < 0.1)
    table = pd.DataFrame({"day": days, "churn": is_open})
    found = compare(table, candidates={"ridge": {"model": "ridge"}}, forecast={"horizon": 7})
    assert found.outcome.decision.metric == "mase"
    assert found.outcome.comparison.dataset.schema.target.outcomes is None
    assert found.predictions[["lower", "upper"]].notna().all(axis=None)


@pytest.mark.slow
def test_a_project_of_0_2_stops_with_the_line_to_change(tmp_path):
    old = check_out("0.2", tmp_path)
    churn(level=0, labels=(0, 1)).to_csv(tmp_path / "table.csv", index=False)
    init = ["init", "table.csv", "--target", "churn", "--dir", "shop", "--effort", "quick"]
    run("fitgate", *init, cwd=tmp_path, **old)
    project = Project(tmp_path / "shop")
    project.repro(**old)
    project.commit()
    project.run("fitgate", "upgrade")
    assert "Set `metric: log_loss`" in project.repro(ok=False)
    candidates = project.params["candidates"] | LOGISTIC
    project.edit(selection={"metric": "log_loss"}, candidates=candidates)
    assert "Shipped" in project.repro()
    project.run("fitgate", "predict", "data/raw/table.csv", "--explain", "-o", "out.csv")
    predicted = pd.read_csv(project.path / "out.csv")
    assert "lower" not in predicted
    assert predicted["prediction"].sum() == pytest.approx(predicted["churn"].sum(), rel=0.02)
