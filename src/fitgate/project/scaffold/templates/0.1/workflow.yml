name: fitgate

on:
  push:
    branches: [main, master]
  pull_request:

permissions:
  contents: read
  pull-requests: write

jobs:
  repro:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "{{ python }}"
      - name: Install
        run: {{ install if install is defined else "pip install -r " ~ pinned }}
      - name: Compare and ship
        # A failed gate fails this step, and the job with it. The committed reports go first, so
        # that an earlier failure cannot post an old verdict.
        run: |
          rm -f reports/summary.md reports/report.html
          {{ prefix | default("") }}dvc repro
{% raw %}        env:
          # With these secrets set, the champion outlives the job. A pull request never gets them,
          # so it cannot move the champion.
          MLFLOW_TRACKING_URI: ${{ github.event_name == 'push' && secrets.MLFLOW_TRACKING_URI || 'sqlite:///mlflow.db' }}
          MLFLOW_TRACKING_TOKEN: ${{ github.event_name == 'push' && secrets.MLFLOW_TRACKING_TOKEN || '' }}
      - name: Post the summary
        if: ${{ !cancelled() && hashFiles('reports/summary.md') != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.number }}
        run: |
          cat reports/summary.md >> "$GITHUB_STEP_SUMMARY"
          if [ -n "$PULL_REQUEST" ]; then
            gh pr comment "$PULL_REQUEST" --body-file reports/summary.md --edit-last --create-if-none ||
              echo "No comment was posted: a pull request from a fork has a read-only token."
          fi
      - name: Upload the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: reports/
{% endraw %}
