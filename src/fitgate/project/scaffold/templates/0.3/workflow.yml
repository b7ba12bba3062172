{# Both workflows: the gate's or, with `is_monitor`, the scheduled one. #}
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
          fi
{% endset %}
{% set mlflow %}
{% raw %}          MLFLOW_TRACKING_URI: ${{ secrets.MLFLOW_TRACKING_URI }} # If empty, tracking.uri holds.
          MLFLOW_TRACKING_TOKEN: ${{ secrets.MLFLOW_TRACKING_TOKEN }}
          MLFLOW_TRACKING_USERNAME: ${{ secrets.MLFLOW_TRACKING_USERNAME }}
          MLFLOW_TRACKING_PASSWORD: ${{ secrets.MLFLOW_TRACKING_PASSWORD }}
{% endraw %}
{% endset %}
{% set defaults %}
{% if folder %}

defaults:
  run:
    working-directory: {{ folder | yaml }}
{% endif %}
{% endset %}
{% if is_monitor | default(false) %}
name: monitor-{{ workflow | default("fitgate") }}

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
    environment: fitgate
    steps:
{{ setup }}      - name: Fetch the model in service
        run: {{ run }}fitgate fetch --refit
        env:
{{ mlflow }}      - name: Monitor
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
{% else %}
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
{{ defaults }}{% raw %}
# One run at a time for a branch, so that an older commit cannot ship after a newer one.
concurrency: ${{ github.workflow }} ${{ github.ref }} ${{ github.event_name }}

permissions:
  contents: read
  pull-requests: write

env:
  BASE: ${{ github.base_ref && format('origin/{0}', github.base_ref) }}

jobs:
  repro:
    runs-on: ubuntu-latest
    # Keep the MLflow secrets in this environment, and limit it to the main branch. Any branch's
    # workflow can read a secret of the repository, and could move the champion with it.
    environment: ${{ github.event_name == 'push' && 'fitgate' || '' }}
{% endraw %}
    steps:
{{ setup }}      - name: Fetch the champion of the base branch
        # A pull request meets that one, whatever it has shipped on its own.
        if: github.event_name == 'pull_request'
        run: |
          if ! git cat-file -e "$BASE:./params.yaml"; then exit 0; fi # The project is new.
          rm -rf models/shipped
          git checkout --quiet --force "$BASE"
          if ! {{ run }}fitgate fetch --refit; then
            echo "::warning::The champion of $BASE was not fetched. Trying without an MLflow server."
            MLFLOW_TRACKING_URI=sqlite:///mlflow.db {{ run }}fitgate fetch --refit || true
          fi
          git checkout --quiet --force -
          rm -f reports/summary.md
          if [ -d models/shipped ]; then
            rm -f reports/selection.json # Without a record, models/shipped is the champion.
          elif git cat-file -e "$BASE:./reports/selection.json"; then
            git restore --source "$BASE" reports/selection.json # The gate then says what it lacks.
          fi
        env:
{{ mlflow }}      - name: Compare and ship
        # A failed check fails this step, and the job with it.
        run: {{ run }}dvc repro
{% raw %}        env:
          # A pull request ships to a store that ends with the job. Otherwise the secret names the
          # server or, if it is empty, tracking.uri does.
          MLFLOW_TRACKING_URI: ${{ github.event_name == 'pull_request' && 'sqlite:///mlflow.db' || secrets.MLFLOW_TRACKING_URI }}
          MLFLOW_TRACKING_TOKEN: ${{ github.event_name != 'pull_request' && secrets.MLFLOW_TRACKING_TOKEN || '' }}
          MLFLOW_TRACKING_USERNAME: ${{ github.event_name != 'pull_request' && secrets.MLFLOW_TRACKING_USERNAME || '' }}
          MLFLOW_TRACKING_PASSWORD: ${{ github.event_name != 'pull_request' && secrets.MLFLOW_TRACKING_PASSWORD || '' }}
      - name: Post the summary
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
          if [ -z "$BASE" ] && [ -f mlflow.db ] && [ -n "$(git status --porcelain reports/history.json)" ]; then
            lost="No server keeps this model, and git does not record it. Run dvc repro, and commit."
            echo "::warning::$lost"
            printf '\n**%s**\n' "$lost" >> "$body"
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
{% endif %}
