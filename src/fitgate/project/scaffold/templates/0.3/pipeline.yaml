{% set pinned = pinned ~ ", vendor" if is_vendored | default(false) else pinned %}
{% set installed = installed if installed is defined else pinned %}
# `persist` keeps an output while its stage runs, so that a failure loses nothing.
# `cache: false` leaves it to git.
# params.yaml need not have the section `forecast`, so `params` cannot list it. If DVC says
# "cannot redefine 'forecast'", that section has no keys: give it some, or delete its line.
vars: [{forecast: {}}]
stages:
  clean:
    cmd: fitgate stage clean -- ${forecast}
    deps: [data/raw, {{ installed }}]
    params: [data, clean, split]
    outs:
      - data/clean
      - data/.table: {cache: false} # Watches a table kept outside data/raw.
      - reports/data.json: {cache: false, persist: true}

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
      - reports/expenses.json: {cache: false, persist: true}

  evaluate:
    cmd: fitgate stage evaluate
    deps: [data/clean, data/split.npz, models/candidates, reports/expenses.json, src, {{ pinned }}]
    params: [evaluate, tracking]
    outs:
      - reports/metrics.json: {cache: false, persist: true}
      - reports/scores.json: {persist: true}

  select:
    cmd: fitgate stage select
    # All of params.yaml, since the order of the candidates settles ties and `params` ignores order.
    deps: [data/clean, models/candidates, reports/data.json, reports/scores.json, params.yaml, src, {{ pinned }}]
    params: [selection, tracking]
    outs:
      - models/shipped: {persist: true}
      - mlruns/.home/mark: {cache: false, persist: true} # Notices when the local store falls behind.
      - reports/selection.json: {cache: false, persist: true}
      - reports/history.json: {cache: false, persist: true}
      - reports/summary.md: {cache: false, persist: true}
      - reports/report.html: {persist: true}
      - reports/predictions.csv: {persist: true}
    metrics:
      - reports/headline.json: {cache: false, persist: true}

plots:
  - predicted against actual:
      template: scatter
      x: actual
      y: {reports/predictions.csv: predicted}
  - error against predicted:
      template: scatter
      x: predicted
      y: {reports/predictions.csv: error}
