{% set pinned = pinned ~ ", vendor" if is_vendored | default(false) else pinned %}
{% set installed = installed if installed is defined else pinned %}
{% set is_forecast = forecast | default(none) %}
# `persist` keeps an output while its stage runs, so that a failure loses nothing.
{% if not is_forecast %}
# params.yaml need not have the section `forecast`, so `params` cannot list it. If DVC says
# "cannot redefine 'forecast'", that section has no keys: give it some, or delete its line.
vars: [{forecast: {}}]
{% endif %}
stages:
  clean:
    cmd: fitgate stage clean{{ "" if is_forecast else " -- ${forecast}" }}
    # DVC takes no pattern. If data.path is one, such as data/raw/*.csv, name its folder here.
    deps: [{{ table | default("${data.path}") | yaml }}, {{ installed }}]
    params: [data, clean, split{{ ", forecast" if is_forecast }}]
    outs:
      - data/clean
      - reports/data.json: {persist: true}

  split:
    cmd: fitgate stage split
    deps: [data/clean, {{ installed }}]
    params: [split]
    outs: [data/split.npz]

  train:
    cmd: fitgate stage train
    deps: [data/clean, data/split.npz, src, {{ pinned }}]
    params: [data, split, candidates, evaluate]
    outs:
      - models/candidates: {persist: true}
      - reports/expenses.json: {persist: true}

  evaluate:
    cmd: fitgate stage evaluate
    deps: [data/clean, data/split.npz, models/candidates, reports/expenses.json, src, {{ pinned }}]
    params: [evaluate]
    outs:
      - data/summaries.npz # What select needs of a large table.
      - reports/metrics.json: {persist: true}
      - reports/scores.json: {persist: true}

  select:
    cmd: fitgate stage select
    # All of params.yaml, since the order of the candidates settles ties and `params` ignores order.
    deps: [data/clean, data/summaries.npz, models/candidates, reports/data.json, reports/scores.json, params.yaml, src, {{ pinned }}]
    params: [selection, tracking]
    outs:
      - models/shipped: {persist: true}
      - mlruns/.home/mark: {cache: false, persist: true} # Notices when the local store falls behind.
      - reports/history: {cache: false, persist: true} # The record of what has shipped, for git.
      - reports/selection.json: {persist: true}
      - reports/history.json: {persist: true}
      - reports/summary.md: {persist: true}
      - reports/report.html: {persist: true}
      - reports/predictions.csv: {persist: true}
    metrics:
      - reports/headline.json: {persist: true}
      - reports/candidates.json: {persist: true}

plots:
  - predicted against actual:
      template: scatter
      x: actual
      y: {reports/predictions.csv: predicted}
  - error against predicted:
      template: scatter
      x: predicted
      y: {reports/predictions.csv: error}
