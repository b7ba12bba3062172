"""How far off a model is, in words that suit its kind of target."""

from dataclasses import dataclass

import numpy as np

from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.figures import figure
from fitgate.evaluation.metric import Metric
from fitgate.evaluation.segments import Segment
from fitgate.report import wording
from fitgate.report.reported_model import ReportedModel
from fitgate.runtime.errors import count, quote
from fitgate.runtime.privacy import MIN_ROWS

TOP_SHARE = 0.2  # Precision is given for this share of the rows, those with the top probabilities.

Tile = tuple[str, str]  # A figure, and the words that follow it.


@dataclass(frozen=True)
class ErrorWording:
    """The sentences and tiles on the errors of a model of a quantity."""

    reported: ReportedModel
    comparison: Comparison

    @staticmethod
    def of(reported: ReportedModel, comparison: Comparison) -> "ErrorWording":
        words = ProbabilityWording if reported.target.target_kind.classes else ErrorWording
        return words(reported, comparison)

    def on_test(self, metric: Metric) -> list[str]:
        """Say how the model does on the test rows, beside the best baseline, if that is known."""
        name, dataset = self.reported.name, self.comparison.dataset
        if self._test.get("mae") is None:
            return []
        if self.reported.card is None:
            return [f"On the test rows that it was judged on, {name} {self._recorded(metric)}."]
        rows = wording.rows(len(dataset.split.test), dataset, "test")
        return [f"On {rows}, {name} {self._result(metric)}{self._best_baseline(metric)}."]

    def on_segment(self, column: str, part: Segment) -> str:
        """Return a sentence on a weak segment or, for one that is not, that there is none."""
        if not part.is_weak:
            return "No segment is clearly weaker than the rest."
        mae = wording.amount(part.mae, self.reported.target)
        return f"Where {self._where(column, part)}, it is off by {mae} on average."

    def on_plots(self, is_sampled: bool, is_thinned: bool) -> str:
        """Say how to read the plots of errors."""
        dots = "; the other dots may be a sample" if is_thinned else ""
        dots = "; the other dots and the histogram are of a sample" if is_sampled else dots
        target = self.reported.target.name
        return f"An error is predicted minus actual {target}. The worst rows are marked{dots}."

    def tiles(self) -> list[Tile]:
        """Return the main test scores, and the largest error."""
        tiles = self._score_tiles(
            mae="off on average (MAE)",
            median_ae="or less, half of the time",
            rmse="when large misses count for more (RMSE)",
        )
        largest = (self.reported.scores.get(part, {}).get("max_error") for part in ("cv", "test"))
        if worst := max(filter(None, largest), default=0):
            tiles.append((self._brief("mae", worst), "at the worst, in the folds or the test"))
        return tiles

    @property
    def _test(self) -> dict[str, float | None]:
        return self.reported.scores.get("test", {})

    def _result(self, metric: Metric) -> str:
        score = "" if metric.name == "mae" else f"scores {self._score(metric)}, and "
        return f"{score}misses {self._miss(with_rmse=metric.name != 'rmse')}"

    def _recorded(self, metric: Metric) -> str:
        """Return the result of a champion that is not among today's fits."""
        return f"missed {self._miss(with_rmse=True)}"

    def _miss(self, with_rmse: bool) -> str:
        metrics = self.comparison.metrics
        mae, rmse = (self.reported.show(metrics[n], self._test.get(n)) for n in ("mae", "rmse"))
        return f"{self.reported.target.name} by {mae} on average" + f" (RMSE {rmse})" * with_rmse

    def _score(self, metric: Metric) -> str:
        return f"{metric.label} {metric.show(self._test.get(metric.name))}"

    def _best_baseline(self, metric: Metric) -> str:
        """Return a clause with the best baseline's test score, or "" if the model is a baseline."""
        scores, dataset = self.comparison.scores, self.comparison.dataset
        if self.reported.name in scores.baselines:
            return ""
        scored = {name: scores.candidates[name].test[metric.name] for name in scores.baselines}
        rival = min(scored, key=lambda n: (scored[n] is None, metric.sign * (scored[n] or 0)))
        verb = "misses by" if metric.name == "mae" else f"scores {metric.label}"
        return f"; {wording.guess(rival, dataset)} {verb} {metric.show(scored[rival])}"

    def _where(self, column: str, part: Segment) -> str:
        dataset = self.comparison.dataset
        kinds = ["sampled"] * self.comparison.is_large + ["test"] * dataset.split.forward
        return f"{column} is {part.label} ({wording.rows(part.rows, dataset, ' '.join(kinds))})"

    def _score_tiles(self, **words: str) -> list[Tile]:
        known = [name for name in words if self._test.get(name) is not None]
        return [(self._brief(name, self._test[name]), words[name]) for name in known]

    def _brief(self, metric: str, value: float | None) -> str:
        return self.reported.show(self.comparison.metrics[metric], value, brief=True)


class ProbabilityWording(ErrorWording):
    """The same for a model of a yes/no target."""

    def on_segment(self, column: str, part: Segment) -> str:
        if not part.is_weak:
            return "In no segment are its probabilities clearly off."
        off = f"too {'high' if part.bias > 0 else 'low'} by {figure(part.off_by)}"
        return f"Where {self._where(column, part)}, its probabilities run {off} on average."

    def on_plots(self, is_sampled: bool, is_thinned: bool) -> str:
        return (
            "Each dot is a group of rows with similar predictions. Where probabilities are true, "
            f"as large a share of them have “{self._labels[1]}”, and the dot lies on the line. An "
            "error is the probability minus 1 for a yes, and minus 0 for a no."
        )

    def tiles(self) -> list[Tile]:
        return self._accuracy_and_precision() + self._score_tiles(
            log_loss="log loss; 0 is perfect",
            brier="Brier score; 0 is perfect",
            bias="mean probability minus the share of yes",
        )

    @property
    def _labels(self) -> tuple[str, ...]:
        return self.reported.target.target_kind.classes

    def _result(self, metric: Metric) -> str:
        return f"gives the probability of {quote(self._labels[1])} with {self._score(metric)}"

    def _recorded(self, metric: Metric) -> str:
        return f"scored {self._score(metric)}"

    def _accuracy_and_precision(self) -> list[Tile]:
        """Return the test accuracy at a threshold of 50%, and the precision of the top rows."""
        sample = self.comparison.sample
        rows = self.reported.predicted_rows(sample.dataset.split.test)
        if not len(rows):
            return []
        actual, predicted = sample.actuals[rows], self.reported.predicted[rows]
        (no, yes), rate = map(quote, self._labels), actual.mean(actual.values)
        accuracy = actual.mean((predicted > 0.5) == actual.values)
        always = f"always saying {yes if rate > 0.5 else no} gets {max(rate, 1 - rate):.0%}"
        shares = [(accuracy, f"right, if a probability over 50% is taken for {yes}; {always}")]
        top = actual[predicted >= np.quantile(predicted, 1 - TOP_SHARE)]
        if MIN_ROWS <= len(top) < len(actual):
            which = f"the {count(len(top), 'row')} that it ranks first"
            shares += [(top.mean(top.values), f"of {which} are {yes}, against {rate:.0%} of all")]
        return [(f"{share:.0%}", words) for share, words in shares]
