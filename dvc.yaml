# An output with `persist` is kept while its stage runs, so a failure loses nothing. It also turns
# off DVC's run cache, which would restore files without telling MLflow.
stages:
  clean:
    cmd: fitgate stage clean
    deps:
      - data/raw
      - uv.lock
      - src/fitgate/stages/clean.py
      - src/fitgate/checks.py
      - src/fitgate/cli.py
      - src/fitgate/config.py
      - src/fitgate/console.py
      - src/fitgate/files.py
      - src/fitgate/judging
      - src/fitgate/project.py
      - src/fitgate/runtime
      - src/fitgate/tables
      - src/fitgate/watching.py
    params: [data, clean, split]
    outs:
      - data/clean
      - data/.table: {cache: false} # Watches a table kept outside data/raw.
      - reports/data.json: {cache: false, persist: true}

  split:
    cmd: fitgate stage split
    deps:
      - data/clean
      - uv.lock
      - src/fitgate/stages/split.py
      - src/fitgate/checks.py
      - src/fitgate/cli.py
      - src/fitgate/config.py
      - src/fitgate/console.py
      - src/fitgate/files.py
      - src/fitgate/judging
      - src/fitgate/project.py
      - src/fitgate/runtime
      - src/fitgate/training
    params: [split]
    outs:
      - data/split.npz

  train:
    cmd: fitgate stage train
    deps:
      - data/clean
      - data/split.npz
      - uv.lock
      - src/fitgate/stages/train.py
      - src/fitgate/checks.py
      - src/fitgate/cli.py
      - src/fitgate/config.py
      - src/fitgate/console.py
      - src/fitgate/files.py
      - src/fitgate/judging
      - src/fitgate/project.py
      - src/fitgate/runtime
      - src/fitgate/tables
      - src/fitgate/training
    params: [data, split, candidates, evaluate]
    outs:
      - models/candidates: {persist: true}

  evaluate:
    cmd: fitgate stage evaluate
    deps:
      - data/clean
      - data/split.npz
      - models/candidates
      - uv.lock
      - src/fitgate/stages/evaluate.py
      - src/fitgate/checks.py
      - src/fitgate/cli.py
      - src/fitgate/config.py
      - src/fitgate/console.py
      - src/fitgate/files.py
      - src/fitgate/judging
      - src/fitgate/project.py
      - src/fitgate/report
      - src/fitgate/results.py
      - src/fitgate/runtime
      - src/fitgate/tables
      - src/fitgate/tracking
      - src/fitgate/training
    params: [evaluate, tracking]
    outs:
      - reports/metrics.json: {cache: false, persist: true}
      - reports/scores.json: {persist: true}

  select:
    cmd: fitgate stage select
    deps:
      - data/clean
      - models/candidates
      - reports/data.json
      - reports/scores.json
      - params.yaml # The order of the candidates settles ties, and `params` ignores order.
      - uv.lock
      - src/fitgate/stages/select.py
      - src/fitgate/checks.py
      - src/fitgate/cli.py
      - src/fitgate/config.py
      - src/fitgate/console.py
      - src/fitgate/files.py
      - src/fitgate/judging
      - src/fitgate/outcome.py
      - src/fitgate/project.py
      - src/fitgate/report
      - src/fitgate/results.py
      - src/fitgate/runtime
      - src/fitgate/tables
      - src/fitgate/tracking
      - src/fitgate/training
      - src/fitgate/watching.py
    params: [selection, tracking]
    outs:
      - models/shipped: {persist: true}
      - mlflow.db: {cache: false, persist: true} # What is deleted from it is then logged again.
      - mlruns/.home/mark: {cache: false, persist: true} # Notices a move of the project, or the loss of mlruns.
      - reports/selection.json: {cache: false, persist: true}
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
