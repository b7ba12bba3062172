# Edit this file, then run `dvc repro`. Only what a change touches runs again.

data:
  # A file or a folder. After changing it to a pattern, such as data/raw/*.csv, run `fitgate upgrade`.
  path: {{ path | yaml }}
  target: {{ target | yaml }}
{% for key, value in settings.items() %}
  {{ key }}: {{ value | yaml }}
{% endfor %}
{% if "missing" not in settings %}
  missing: []           # further markers of a missing value, such as -999
{% endif %}
  drop:{{ " " if drop else " []" }}              # not features; to use one, move it to `types`
{% for name, why in drop.items() %}
    - {{ name | yaml }}  # {{ why }}
{% endfor %}
  types:                # number | category | date | text
{% for name, kind in types.items() %}
    {{ name | yaml }}: {{ kind }}
{% endfor %}

clean:
  duplicates: keep      # keep: copies stay on one side of every split | drop
  ranges: {}            # rows outside are dropped: {age: {min: 0, max: 120}}

{% if forecast %}
forecast:
  horizon: {{ "%-12s" | format(forecast.horizon) }} # periods ahead; the last as many are the test
  time: {{ forecast.time | yaml }}
  series: {{ forecast.series | yaml }}
  known: {{ "%-14s" | format(forecast.known | yaml) }} # columns known in advance, such as a planned price
  season: {{ "%-13s" | format(forecast.season) }} # periods in a cycle; 1 is none
  gaps: {{ "%-15s" | format(forecast.gaps | yaml) }} # a period without a row is: zero | unknown
  repeats: {{ "%-12s" | format(forecast.repeats | yaml) }} # rows of one series and period: sum | mean
  ends: {{ "%-15s" | format(forecast.ends) }} # together: a series that stops has ended | apart
  holidays: {{ "%-11s" | format(forecast.holidays | yaml) }} # a country, such as US, or a region: DE-BY
{% if forecast.zone %}
  zone: {{ forecast.zone | yaml }}
{% endif %}

split:
  folds: {{ "%-14s" | format(split.folds) }} # rolling origins
{% else %}
split:
  method: {{ "%-13s" | format(split.method) }} # random | stable | group | time | given
  column: {{ "%-13s" | format(split.column | yaml) }} # the key, group, time or train/test column
  test_size: 0.2
{% if split.method == "time" %}
  cutoff: null          # the first test date, in quotes: "2024-06-01"
{% endif %}
  folds: {{ split.folds }}
{% if split.max_rows %}
  max_rows: {{ "%-11s" | format(split.max_rows) }} # for each fit that is scored; the one that ships learns from all
{% endif %}
{% endif %}
  seed: 42

# Simplest first. `model` is a built-in name, or an import path such as estimators.Neighbours.
candidates:
{% for name, candidate in candidates.items() %}
  {{ name | yaml }}: {{ candidate | yaml }}
{% endfor %}

evaluate:
  segments: []          # columns to break the error down by; by default the three that matter most
  baselines: []         # columns with your present predictions, which a winner must beat
{% if "positive" not in settings %}
  cost: {under: 1, over: 1}  # the price of a unit too low and too high, for the metric `cost`
  interval: 0.9         # the share of actual values that `lower` and `upper` should enclose
{% endif %}

selection:              # changing anything here fits nothing
{% if "positive" in settings %}
  metric: {{ "%-13s" | format(metric) }} # log_loss | brier
{% else %}
  metric: {{ "%-13s" | format(metric) }} # mae | rmse | r2 | mape | smape | wape | mase | rmsle | median_ae | max_error | cost
{% endif %}
  gates: {}             # limits that the winner must keep: {r2: {min: 0.5}, {{ "brier: {max: 0.2}" if "positive" in settings else "gap: {max: 20000}" }}}
  candidate: null       # a candidate or baseline to put forward in place of the best
  champion: not_worse   # not_worse | better | ignore
  tolerance: 0.1        # the share of error beyond the champion's that may still ship
  ship: all_rows        # all_rows: the winner retrained on every row | tested

tracking:
  experiment: {{ experiment | yaml }}  # in MLflow; also the registered model's name
