# `persist` keeps an output while its stage runs, so that a failure loses nothing.
# params.yaml need not have the section `forecast`, so `params` cannot list it. If DVC says
# "cannot redefine 'forecast'", that section has no keys: give it some, or delete its line.
vars: [{forecast: {}}]
stages:
  clean:
    cmd: fitgate stage clean -- ${forecast}
    # DVC takes no pattern. If data.path is one, such as data/raw/*.csv, name its folder here.
    deps: ["${data.path}", src, uv.lock]
    params: [data, clean, split]
    outs:
      - data/clean
      - reports/data.json: {persist: true}

  split:
    cmd: fitgate stage split
    deps: [data/clean, src, uv.lock]
    params: [split]
    outs: [data/split.npz]

  train:
    cmd: fitgate stage train
    deps: [data/clean, data/split.npz, src, uv.lock]
    params: [data, split, candidates, evaluate]
    outs:
      - models/candidates: {persist: true}
      - reports/expenses.json: {persist: true}

  evaluate:
    cmd: fitgate stage evaluate
    deps: [data/clean, data/split.npz, models/candidates, reports/expenses.json, src, uv.lock]
    params: [evaluate]
    outs:
      - data/summaries.npz # What select needs of a large table.
      - reports/metrics.json: {persist: true}
      - reports/scores.json: {persist: true}

  select:
    cmd: fitgate stage select
    # All of params.yaml, since the order of the candidates settles ties and `params` ignores order.
    deps: [data/clean, data/summaries.npz, models/candidates, reports/data.json, reports/scores.json, params.yaml, src, uv.lock]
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
