name: monitor-fitgate

on:
  workflow_dispatch:
  schedule:
    - cron: "0 6 * * 1"

permissions:
  contents: read

jobs:
  monitor:
    # To turn it on, set the repository variable FITGATE_MONITOR to the path of a table of new rows.
    if: vars.FITGATE_MONITOR != ''
    runs-on: ubuntu-latest
    environment: ${{ vars.FITGATE_ENVIRONMENT }} # If set, it holds the secrets that can write.
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The champion is found by the commit that shipped it.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        run: python bootstrap.py fitgate --version
      - name: Pull the champion
        env:
          # The text of .dvc/config.local, with credentials for the DVC remote and any database.
          DVC_CONFIG_LOCAL: ${{ secrets.DVC_CONFIG_LOCAL }}
        run: |
          if [ -n "$DVC_CONFIG_LOCAL" ]; then
            echo "$DVC_CONFIG_LOCAL" > "$(python bootstrap.py dvc root)/.dvc/config.local"
          fi
          if [ -n "$(python bootstrap.py dvc config core.remote)" ]; then
            python bootstrap.py dvc pull --allow-missing --with-deps --recursive select . || echo "::warning::dvc pull failed."
          fi
          rm -f reports/summary.md reports/report.html # So that a failure posts no old verdict.
      - name: Fetch the model in service
        run: python bootstrap.py fitgate fetch --refit
        env:
          MLFLOW_TRACKING_URI: ${{ secrets.MLFLOW_TRACKING_URI }} # If empty, tracking.uri holds.
          MLFLOW_TRACKING_TOKEN: ${{ secrets.MLFLOW_TRACKING_TOKEN }}
          MLFLOW_TRACKING_USERNAME: ${{ secrets.MLFLOW_TRACKING_USERNAME }}
          MLFLOW_TRACKING_PASSWORD: ${{ secrets.MLFLOW_TRACKING_PASSWORD }}
      - name: Monitor
        # A degraded model or a failed gate fails this step.
        run: python bootstrap.py fitgate monitor "$TABLE" -o monitor.html
        env:
          TABLE: ${{ vars.FITGATE_MONITOR }}
          MLFLOW_TRACKING_URI: ${{ secrets.MLFLOW_TRACKING_URI }} # If empty, tracking.uri holds.
          MLFLOW_TRACKING_TOKEN: ${{ secrets.MLFLOW_TRACKING_TOKEN }}
          MLFLOW_TRACKING_USERNAME: ${{ secrets.MLFLOW_TRACKING_USERNAME }}
          MLFLOW_TRACKING_PASSWORD: ${{ secrets.MLFLOW_TRACKING_PASSWORD }}
      - name: Upload the page
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: monitor
          path: monitor.html
