{% set run = prefix | default("") %}
{% set folder = folder | default("") %}
{% set inside = folder ~ "/" if folder else "" %}
{% set setup %}
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The champion is found by the commit that shipped it.
      - uses: actions/setup-python@v6
        with:
          python-version: "{{ python }}"
      - name: Install
        run: {{ install if install is defined else "pip install -r " ~ pinned }}
      - name: Pull the champion
        env:
          # The text of .dvc/config.local, with credentials that can read the DVC remote.
          DVC_CONFIG_LOCAL: {{ "${{ secrets.DVC_CONFIG_LOCAL }}" }}
        run: |
          rm -f reports/summary.md reports/report.html # So that a failure posts no old verdict.
          if [ -n "$DVC_CONFIG_LOCAL" ]; then
            echo "$DVC_CONFIG_LOCAL" > "$({{ run }}dvc root)/.dvc/config.local"
          fi
          if {{ run }}dvc config core.remote; then
            {{ run }}dvc pull --allow-missing --recursive . || echo "::warning::dvc pull failed."
            # A pull request meets the champion of its base, whatever it has shipped on its own.
            if [ -n "$BASE" ] && git cat-file -e "$BASE:./reports/selection.json"; then
              git restore --source "$BASE" reports/selection.json
            fi
          fi
{% endset %}
{% set mlflow %}
{% raw %}          MLFLOW_TRACKING_URI: ${{ github.event_name != 'pull_request' && secrets.MLFLOW_TRACKING_URI || 'sqlite:///mlflow.db' }}
          MLFLOW_TRACKING_TOKEN: ${{ github.event_name != 'pull_request' && secrets.MLFLOW_TRACKING_TOKEN || '' }}
          MLFLOW_TRACKING_USERNAME: ${{ github.event_name != 'pull_request' && secrets.MLFLOW_TRACKING_USERNAME || '' }}
          MLFLOW_TRACKING_PASSWORD: ${{ github.event_name != 'pull_request' && secrets.MLFLOW_TRACKING_PASSWORD || '' }}
{% endraw %}
{% endset %}
name: {{ workflow | default("fitgate") }}

on:
  push:
    branches: [main, master]
{% if folder %}
    paths: [{{ (pattern ~ "/**") | yaml }}]
{% endif %}
  pull_request:
{% if folder %}
    paths: [{{ (pattern ~ "/**") | yaml }}]
{% endif %}
  schedule:
    - cron: "0 6 * * 1" # For the monitor job alone.
{% if folder %}

defaults:
  run:
    working-directory: {{ folder | yaml }}
{% endif %}
{% raw %}
# One run at a time for a branch, so that an older commit cannot ship after a newer one.
concurrency: ${{ github.workflow }} ${{ github.ref }} ${{ github.event_name }}

permissions:
  contents: read
  pull-requests: write

env:
  BASE: ${{ github.base_ref && format('origin/{0}', github.base_ref) }}

jobs:
  repro:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-latest
    # Keep the MLflow secrets in this environment, and limit it to the main branch. Any branch's
    # workflow can read a secret of the repository, and could move the champion with it.
    environment: ${{ github.event_name == 'push' && 'fitgate' || '' }}
{% endraw %}
    steps:
{{ setup }}      - name: Compare and ship
        # A failed check fails this step, and the job with it.
        run: {{ run }}dvc repro
        env:
{{ mlflow }}{% raw %}      - name: Post the summary
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.number }}
          MARK: "<!-- ${{ github.workflow }} -->" # Tells this job's comment from any other.
{% endraw %}
        run: |
          body="$RUNNER_TEMP/summary.md"
          echo "$MARK" > "$body"
          if [ -f reports/summary.md ]; then
            cat reports/summary.md >> "$body"
            if [ -n "$BASE" ]; then {{ run }}fitgate changes "$BASE" >> "$body"; fi
          else
            echo "**The pipeline stopped before a verdict.** The job's log says why." >> "$body"
          fi
          cat "$body" >> "$GITHUB_STEP_SUMMARY"
          if [ -z "$PULL_REQUEST" ]; then exit; fi
          issues="repos/$GITHUB_REPOSITORY/issues"
          ours='.[] | select(.user.type == "Bot" and (.body | startswith(env.MARK))) | .id'
          id=$(gh api --paginate "$issues/$PULL_REQUEST/comments" --jq "$ours" | tail -n 1)
          to=(--method POST "$issues/$PULL_REQUEST/comments")
          if [ -n "$id" ]; then to=(--method PATCH "$issues/comments/$id"); fi
          gh api --silent "${to[@]}" --field "body=@$body" ||
            echo "::warning::No comment was posted. A pull request from a fork may not write one."
      - name: Upload the report
        if: {{ "${{ !cancelled() }}" }}
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: {{ (inside ~ "reports/") | yaml }}

  monitor:
    # To turn it on, set the repository variable FITGATE_MONITOR to the path of a table of new rows.
    if: github.event_name == 'schedule' && vars.FITGATE_MONITOR != ''
    runs-on: ubuntu-latest
    environment: fitgate
    steps:
{{ setup }}      - name: Monitor
        # A degraded model or a failed gate fails this step.
        run: {{ run }}fitgate monitor "$TABLE" -o monitor.html
        env:
          TABLE: {{ "${{ vars.FITGATE_MONITOR }}" }}
{{ mlflow }}      - name: Upload the page
        if: {{ "${{ !cancelled() }}" }}
        uses: actions/upload-artifact@v4
        with:
          name: monitor
          path: {{ (inside ~ "monitor.html") | yaml }}
