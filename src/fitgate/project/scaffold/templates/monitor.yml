{% from "steps.yml" import run, gate, environment, setup, mlflow, defaults, upload with context %}
name: monitor-{{ gate }}

on:
  workflow_dispatch:
  schedule:
    - cron: "0 6 * * 1"
{{ defaults }}
permissions:
  contents: read

jobs:
  monitor:
    # To turn it on, set the repository variable FITGATE_MONITOR to the path of a table of new rows.
    if: vars.FITGATE_MONITOR != ''
    runs-on: ubuntu-latest
    {{ environment }}
    steps:
{{ setup }}      - name: Fetch the model in service
        run: {{ run }}fitgate fetch --refit
        env:
{{ mlflow }}      - name: Monitor
        # A degraded model or a failed gate fails this step.
        run: {{ run }}fitgate monitor "$TABLE" -o monitor.html
        env:
          TABLE: {{ "${{ vars.FITGATE_MONITOR }}" }}
{{ mlflow }}{{ upload("Upload the page", "monitor", "monitor.html") }}
