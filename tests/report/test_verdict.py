"""Every view words one decision, in the target's unit, and its advice works when followed."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest
from growing import ALIKE, GOOD, STUMP, accepted, changed, failed, table
from growing import compare as retrain
from projects import BEATS_BASELINES, CANDIDATES, NO_WORSE, skewed_table
from series import sales
from sklearn.linear_model import LinearRegression

from fitgate import FitgateError, compare
from fitgate.config import Selection
from fitgate.evaluation.figures import figure
from fitgate.promotion.outcome import conclude
from fitgate.report import monitoring, pages, wording
from fitgate.report.templating import markdown, prose
from fitgate.report.verdict import Verdict
from fitgate.tracking.notes import about_runs, about_version

HUBER, LINEAR = ({name: CANDIDATES[name]} for name in ("huber", "linear"))
SHRUNK = {"shrunk": {"model": "ridge", "params": {"alpha": 12}}}


@pytest.fixture(scope="module")
def skewed():
    return compare(skewed_table(), "price", "mae", candidates=SHRUNK | CANDIDATES)


@pytest.fixture(scope="module")
def percent():
    """The same table, with a price of 456 written as 4.56%."""
    rows = skewed_table()
    rows["price"] = (rows.price / 100).map("{:.4f}%".format)
    return compare(rows, "price", "mae", candidates=HUBER)


def page_of(outcome):
    return pages.render(outcome, None)["report.html"]


def words(page):
    body = re.sub(r"<(script|style).*?</\1>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def tags(outcome):
    return about_runs(outcome.comparison, outcome.decision, None, None)


def follow(result):
    """Make the edits of `selection` that the verdict's first piece of advice asks for."""
    advice = next(s for s in result.verdict.splitlines() if re.search("(set|remove) `sel", s))
    settings = result.outcome.selection.model_dump()
    for verb, key, value in re.findall(
        r"(set|remove) `selection\.(\S+)`(?: to (\S*[\w%]))?", advice
    ):
        *sections, last = key.split(".")
        place = settings
        for section in sections:
            place = place[section]
        place[last] = value if verb == "set" else None
    return result.select(**settings)


def count_sentences(text):
    return len(re.split(r"\n|\. [A-Z]", text))


@pytest.mark.parametrize(
    ("value", "unit", "as_value", "as_error"),
    [
        (0.01138, "%", "1.138%", "1.138 percentage points"),
        (-45.6, "$", "-$45.60", "-$45.60"),
        (318.87, "$", "$318.87", "$318.87"),
        (4.407, "$", "$4.41", "$4.41"),
        (1942.4, "$", "$1,942", "$1,942"),
        (0.04512, "$", "$0.04512", "$0.04512"),
        (12, "€ /h", "€12.00 /h", "€12.00 /h"),
        (1200, "kg", "1,200 kg", "1,200 kg"),
        (90, "duration", "90.00 s", "90.00 s"),
        (2000, "K", "2,000", "2,000"),
    ],
)
def test_a_figure_has_its_unit(value, unit, as_value, as_error):
    assert (figure(value, unit), figure(value, unit, is_difference=True)) == (as_value, as_error)


def test_a_percentage_has_one_scale_in_every_view(percent, skewed):
    gated = percent.select(gates={"mae": {"max": "0.9%"}})
    made = pages.render(gated.outcome, None)
    points = f"{skewed.leaderboard.cv_mae.huber / 100:.4f}"
    views = [gated.verdict, repr(gated), words(made["report.html"]), made["summary.md"]]
    for view in [
        *views,
        tags(gated.outcome)["huber"]["why"],
        about_version(gated.model.card, "")[1],
    ]:
        assert re.search(rf"{points} (percentage points|pp)", view)
        assert not re.search(r"\b0\.00[4-6]\d+", re.sub(r"\S+ (pp|percentage points)", "", view))
    assert "0.9000 percentage points" in made["summary.md"]


def test_the_monitor_writes_a_percentage_on_the_verdicts_scale(percent):
    rows = skewed_table(300, seed=1)
    points = (percent.model.predict(rows).prediction * 100 - rows.price / 100).abs().mean()
    found = percent.model.monitor(rows.assign(price=(rows.price / 100).map("{:.4f}%".format)))
    assert f"MAE is {points:.4f} percentage points" in " ".join(found.summary)
    shown = [part.score.shown[0] for parts in found.segments.values() for part in parts]
    assert {text.partition(" ")[2] for text in shown} == {"pp"}
    assert not re.search(r"\b0\.00[4-6]\d+\b(?! pp)", words(monitoring.render(found, "new")))


def test_a_limit_in_points_without_its_percent_sign_is_refused(percent):
    assert not percent.select(gates={"mae": {"max": 0.001}}).shipped
    with pytest.raises(FitgateError, match=r"0\.9 is 90\.00 percentage points.* write 0\.9%"):
        percent.select(gates={"mae": {"max": 0.9}})


def test_a_currency_keeps_its_sign_in_intervals_and_checks():
    rows = skewed_table()
    result = compare(rows.assign(price=rows.price.map("${:.2f}".format)), "price", candidates=HUBER)
    assert re.search(r"MAE, \$\S+ \(95% interval \$\S+ to \$\S+\)", result.verdict)
    details = " ".join(check.detail for check in result.outcome.decision.checks)
    assert not re.search(r"(?<![$\d])\d+\.\d", details)


def test_a_gate_that_bars_a_better_candidate_is_named_and_its_limit_admits_it(skewed):
    barred = skewed.select(gates={"bias": {"min": -20}})
    assert barred.verdict.startswith(f"Shipped {barred.winner}: best eligible")
    assert barred.outcome.decision.barred_ahead == ["huber"]
    assert "huber" in barred.verdict
    assert "`selection.gates.bias.min`" in barred.verdict
    followed = follow(barred)
    assert (followed.shipped, followed.winner) == (True, "huber")


@pytest.mark.parametrize(
    "gates",
    [{"r2": {"min": 0.999}}, {"mae": {"min": 50}}, {"mae": {"max": 1}, "mape": {"max": "1%"}}],
)
def test_following_the_advice_on_a_failed_gate_ships(skewed, gates):
    refused = skewed.select(gates=gates)
    assert not refused.shipped
    assert follow(refused).shipped


def test_the_advice_on_a_percentage_is_written_as_one(percent):
    refused = percent.select(gates={"mae": {"max": "0.1%"}})
    assert re.search(r"`selection.gates.mae.max` to 0\.\d+%", refused.verdict)
    assert follow(refused).shipped


def test_where_a_gate_leaves_only_a_loser_the_advice_is_the_gate(skewed):
    rows, gates = skewed_table(), {"gates": {"bias": {"min": -20}}}
    result = compare(
        rows, "price", "mae", candidates=LINEAR | HUBER, champion=skewed, selection=gates
    )
    assert failed(result) == [NO_WORSE]
    assert result.outcome.reason.remedy == ""
    followed = follow(result)
    assert (followed.winner, followed.outcome.decision.state) == ("huber", "renewed")


def test_where_nothing_beats_a_baseline_the_advice_ships_one():
    noise = skewed_table().assign(price=np.random.default_rng(1).normal(size=400))
    refused = compare(noise, "price", "rmse", candidates={"tree": {"model": "tree"}})
    assert failed(refused) == [BEATS_BASELINES]
    chosen = follow(refused)
    constant = getattr(noise.price, chosen.winner.removeprefix("baseline_"))()
    assert chosen.model.predict(noise).prediction.tolist() == pytest.approx(
        [constant] * 400, abs=0.01
    )
    statuses = {check.name: check.status for check in chosen.outcome.decision.checks}
    assert statuses[BEATS_BASELINES] == "not applicable"


def test_advice_on_the_metric_is_never_what_is_set(skewed):
    for metric, other in [("mae", "rmse"), ("rmse", "mae")]:
        advised = re.findall(
            r"selection.metric to (\w+)", words(page_of(skewed.select(metric).outcome))
        )
        assert set(advised) == {other}
    assert "selection.metric to" not in words(page_of(skewed.select(candidate="huber").outcome))


def test_a_candidate_chosen_by_hand_ships_and_its_cost_is_told(skewed):
    chosen, scores = skewed.select(candidate="linear"), skewed.leaderboard.cv_mae
    assert (chosen.shipped, chosen.model.card.candidate) == (True, "linear")
    assert chosen.verdict.startswith("Shipped linear: chosen by hand")
    assert (
        f"costs {scores.linear - scores.huber:.2f} of MAE against the best, huber" in chosen.verdict
    )
    assert chosen.leaderboard.status[["linear", "huber"]].tolist() == ["shipped", "ahead"]
    assert "chosen by hand" in tags(chosen.outcome)["linear"]["why"]
    assert chosen.select(candidate=None).winner == "huber"


def test_a_candidate_chosen_by_hand_meets_the_gates_and_the_champion(skewed):
    gated = skewed.select(candidate="tree", gates={"r2": {"min": 0.7}})
    assert (gated.winner, gated.outcome.decision.choice, gated.shipped) == (
        "tree",
        "by hand",
        False,
    )
    assert "CV R²" in failed(gated)[0]
    choice = {"candidate": "tree"}
    worse = compare(
        skewed_table(), "price", "mae", candidates=CANDIDATES, champion=skewed, selection=choice
    )
    assert failed(worse) == [NO_WORSE]
    assert follow(worse).shipped
    assert accepted(worse).model.card.candidate == "tree"


def test_a_wrong_name_lists_the_right_ones_and_a_failed_one_gives_its_cause():
    logged = {"log": {"model": "linear", "target_transform": "log"}}
    rows = skewed_table()
    result = compare(rows.assign(price=rows.price - 500), "price", candidates=LINEAR | logged)
    with pytest.raises(
        FitgateError, match="Choose from: linear, log, baseline_mean, baseline_median"
    ):
        result.select(candidate="liner")
    with pytest.raises(FitgateError, match=r"failed to fit: .*log"):
        result.select(candidate="log")


def test_a_column_of_predictions_ships_only_if_the_model_is_given_it():
    rows = skewed_table().assign(plan=lambda rows: 150 + 5 * rows["size"] + rows.rooms)
    settings = {"candidates": LINEAR, "evaluate": {"baselines": ["plan"]}}
    settings["selection"] = {"candidate": "baseline_plan"}
    predicted = compare(rows, "price", **settings).model.predict(rows).prediction
    assert predicted.tolist() == pytest.approx(rows.plan.tolist())
    with pytest.raises(FitgateError, match=r"take it out of data\.drop"):
        compare(rows, "price", data={"drop": ["plan"]}, **settings)


def test_a_forecast_can_ship_last_season_within_five_sentences():
    rows = sales(periods=70, freq="D", season=7)[["week", "store", "item", "units"]]
    result = compare(rows, "units", "mae", forecast={"horizon": 6}, candidates=LINEAR)
    chosen = result.select(candidate="baseline_seasonal")
    coming = chosen.model.forecast().sort_values(["store", "item", "week"])
    last_week = (
        rows.sort_values(["store", "item", "week"]).units.to_numpy().reshape(12, 70)[:, -7:-1]
    )
    assert coming.prediction.tolist() == pytest.approx(last_week.ravel().tolist(), rel=1e-5)
    for each in (result, chosen, result.select(gates={"mae": {"max": 0}})):
        assert each.verdict.startswith(Verdict.of(each.outcome).forecast.task)
        assert count_sentences(each.verdict) <= 5


def test_the_simplest_is_not_called_best_and_nobody_is_a_negative_amount_behind(skewed):
    simplest = skewed.select("rmse", prefer="simplest", margin="90%")
    assert simplest.verdict.startswith("Shipped shrunk: the simplest")
    assert re.match(r"[\d.]+ ahead of shrunk", tags(simplest.outcome)["linear"]["why"])


def test_a_pin_is_explained_in_every_view(skewed):
    pinned = conclude(skewed.outcome.comparison, Selection(metric="rmse", pin=1), skewed.model)
    made = pages.render(pinned, None)
    for view in (words(made["report.html"]), made["summary.md"]):
        assert "selection.pin holds huber" in view
    assert "selection.pin" in tags(pinned)["linear"]["why"]
    assert tags(pinned)["huber"]["status"] == "pinned"


def test_a_model_that_stays_is_not_said_to_ship(skewed):
    comparison = skewed.outcome.comparison
    for gates, state in [({}, "stayed"), ({"r2": {"min": 0}}, "renewed")]:
        again = conclude(comparison, Selection(metric="mae", gates=gates), skewed.model)
        assert (again.action, again.decision.state) == ("ship", state)
        assert "hipped" not in pages.render(again, None)["summary.md"]


def test_an_accepted_model_is_not_compared_on_rows_that_leave_out_the_new_ones():
    champion = retrain(table(0, 600), split="time")
    rows = changed(table(0, 660), 600, y=lambda y: 3 * y)
    refused = retrain(rows, champion=champion, split="time")
    shipped = accepted(refused)
    assert shipped.outcome.reason.status == "not applicable"
    assert "than the champion" not in words(page_of(shipped.outcome))
    assert max(count_sentences(each.verdict) for each in (refused, shipped)) <= 5


def test_a_champion_is_kept_because_the_winner_is_not_clearly_better():
    rows = table(0, 600)
    kept = retrain(rows, ALIKE, retrain(rows), selection={"champion": "better"})
    assert re.match("Kept the champion, good: alike won, but .* not clearly better", kept.verdict)
    assert "Look for a change" not in kept.verdict


def test_a_champion_that_is_clearly_beaten_is_not_too_close_to_call():
    rows, shrunk = table(0, 600), {"shrunk": {"model": "ridge", "params": {"alpha": 40}}}
    halves = {"folds": {"folds": 2}}
    assert retrain(rows, shrunk | GOOD, **halves).outcome.decision.tied == ["shrunk"]
    result = retrain(rows, shrunk | GOOD, retrain(rows, shrunk, **halves), **halves)
    assert "clearly better than the champion" in result.verdict
    assert "too close to call" not in result.verdict


def test_no_verdict_has_over_five_sentences(skewed):
    choices = [{}, {"candidate": "tree"}, {"gates": {"bias": {"min": -20}}}, {"metric": "rmse"}]
    choices += [{"candidate": "tree", "gates": {"r2": {"min": 0.9}}}, {"prefer": "simplest"}]
    assert max(count_sentences(skewed.select(**keys).verdict) for keys in choices) == 5


class Broken(LinearRegression):
    def fit(self, x, y):
        raise ValueError("It broke. " * 5)


def test_a_failure_is_told_before_any_rival_however_long_its_cause():
    result = compare(skewed_table(), "price", candidates=HUBER | LINEAR | {"broken": Broken})
    assert "broken failed to fit" in result.verdict
    assert count_sentences(result.verdict) == 5
    assert " ".join(["It broke."] * 5) in repr(result)
    assert "broken failed to fit" in page_of(result.outcome).partition("</section>")[0]


def test_a_blend_that_is_all_one_member_is_no_rival_of_it():
    alone = {"alone": {"model": "blend", "of": ["linear"]}}
    result = compare(skewed_table(), "price", "rmse", candidates=LINEAR | alone | HUBER)
    assert "alone" not in result.verdict
    assert re.search(r"huber is [\d.]+ behind linear", result.verdict)
    assert tags(result.outcome)["alone"]["why"] == "scores as linear does"


def test_the_axes_of_plots_name_the_unit(percent):
    assert ">actual (%)<" in percent.plots["predicted"].svg
    for name in ("errors", "histogram"):
        assert ">predicted minus actual (pp)<" in percent.plots[name].svg
    assert ">rise in MAE when shuffled (pp)<" in percent.plots["importance"].svg


def test_a_segment_has_its_columns_unit_and_long_names_stay_apart_in_a_plot():
    random = np.random.default_rng(0)
    rate, fee = random.choice([5, 12.5], 300), random.choice([-20, 30], 300)
    rows = pd.DataFrame({"y": rate + fee / 5 + random.normal(size=300)})
    rows["the customer's own rate"] = [f"{value:g}%" for value in rate]
    rows["the customer's own fee"] = [f"{value} kg" for value in fee]
    result = compare(rows, "y", candidates=LINEAR)
    page = page_of(result.outcome)
    assert all(f"<td>{label}</td>" in page for label in ("5%", "12.5%", "-20 kg", "30 kg"))
    assert all(f"{end}<" in result.plots["importance"].svg for end in ("rate", "fee"))


def test_a_score_that_rounds_to_zero_has_no_sign(skewed):
    assert skewed.outcome.comparison.metrics["r2"].show(-0.0001) == "0.000"


def test_picking_a_metric_shows_its_ties_and_keeps_a_refusal(skewed):
    refused = skewed.select("rmse", gates={"rmse": {"min": skewed.leaderboard.cv_rmse.linear - 1}})
    standings = json.loads(re.search('id="standings">(.*?)</script>', page_of(refused.outcome))[1])
    first, second, *_ = standings["r2"]["rows"]
    assert (first[1][0], first[-1], second[1][0]) == ("refused", False, "tied")


def test_the_worst_miss_is_the_worst_that_the_page_lists(tmp_path):
    rows = skewed_table().assign(part=["train"] * 320 + ["test"] * 80)
    rows.loc[17, "price"] += 5000
    split = {"method": "given", "column": "part"}
    compare(rows, "price", candidates=HUBER, split=split).report(tmp_path / "page.html")
    text = words((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert re.search(r"5,[0-3]\d\d at the worst|4,9\d\d at the worst", text)
    assert "led by row 18 (iloc[17])" in text
    assert re.search(r"\d{4}-\d\d-\d\d \d\d:\d\d UTC", text)


def test_long_labels_stay_apart_and_the_weakest_is_in_the_summary():
    random, stem = np.random.default_rng(0), "Regional distribution centre of the northern area"
    rows = pd.DataFrame({"x": random.normal(size=900), "site": random.choice(list("ABCDEF"), 900)})
    rows["y"] = 9 * rows.x + random.normal(size=900) * np.where(rows.site == "E", 6, 1)
    result = compare(rows.assign(site=stem + rows.site), "y", candidates=LINEAR)
    made = pages.render(result.outcome, None)
    assert all(f"<td>{stem}{site}</td>" in made["report.html"] for site in "ABCDEF")
    assert f"Where site is {stem}E" in made["summary.md"]
    names = [f"{stem}{end}" for end in ("", " one", " one more", f" {stem}A", f" {stem}B")]
    assert len(set(wording.shortened(names, 26).values())) == len(names)


def test_a_date_gives_several_segments_under_a_time_split():
    result = retrain(table(0, 600), split="time", evaluate={"segments": ["day"]})
    article = page_of(result.outcome).partition("</article>")[0]
    assert len(re.findall(r"<td>(?:up to|above) 2024-[^<]+</td>", article)) == 4


def test_rounding_is_no_feature_that_matters_and_no_interval_is_not_shown():
    rows = table(0, 300).assign(y=lambda rows: 3 * rows.a + 2 * rows.b, shop=np.arange(300) // 60)
    result = retrain(rows, GOOD | STUMP, split="group", folds={"folds": 2})
    page = page_of(result.outcome)
    features = re.search(r'class="features">(.*?)</table>', page, re.DOTALL)[1]
    assert re.findall(r"<tr><td>(\w+)", features) == ["a", "b"]
    assert "likely be" not in page


def test_our_commands_are_code_and_other_backticks_are_text():
    assert prose("Run `git pull` on `<b>`") == "Run <code>git pull</code> on `&lt;b&gt;`"
    assert markdown("Run `git pull` on `x`") == r"Run `git pull` on \`x\`"
