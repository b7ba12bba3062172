{% macro code(stage) %}
{% for path in (sources[stage] if sources is defined else [pinned] + ["src"] * (stage not in ("clean", "split"))) %}
      - {{ path }}
{% endfor %}
{% endmacro %}
# An output with `persist` is kept while its stage runs, so a failure loses nothing. It also turns
# off DVC's run cache, which would restore files without telling MLflow.
stages:
  clean:
    cmd: fitgate stage clean
    deps:
      - data/raw
{{ code("clean") }}    params: [data, clean, split]
    outs:
      - data/clean
      - data/.table: {cache: false} # Watches a table kept outside data/raw.
      - reports/data.json: {cache: false, persist: true}

  split:
    cmd: fitgate stage split
    deps:
      - data/clean
{{ code("split") }}    params: [split]
    outs:
      - data/split.npz

  train:
    cmd: fitgate stage train
    deps:
      - data/clean
      - data/split.npz
{{ code("train") }}    params: [data, split, candidates, evaluate]
    outs:
      - models/candidates: {persist: true}

  evaluate:
    cmd: fitgate stage evaluate
    deps:
      - data/clean
      - data/split.npz
      - models/candidates
{{ code("evaluate") }}    params: [evaluate, tracking]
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
{{ code("select") }}    params: [selection, tracking]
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
