{% from "steps.yml" import run, folder, gate, has_remote, setup, update, mlflow, defaults, upload with context %}
name: {{ gate }}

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
    # workflow can read a secret of the repository. If your plan has none, leave the variable unset.
    environment: ${{ github.event_name == 'push' && vars.FITGATE_ENVIRONMENT || '' }}
{% endraw %}
    steps:
{{ setup }}      - name: Import the table again, if no remote keeps it
        run: |
          if {{ has_remote }}; then exit; fi
          {{ update }}
      - name: Fetch the champion of the base branch
        # A pull request meets that one, whatever it has shipped on its own.
        if: github.event_name == 'pull_request'
        run: |
          if ! git cat-file -e "$BASE:./params.yaml"; then exit 0; fi # The project is new.
          rm -rf models/shipped reports/selection.json reports/history.json
          git checkout --quiet --force "$BASE"
          if ! {{ run }}fitgate fetch --refit; then
            echo "::warning::The champion of $BASE was not fetched. Trying without an MLflow server."
            MLFLOW_TRACKING_URI=sqlite:///mlflow.db {{ run }}fitgate fetch --refit || true
          fi
          git checkout --quiet --force -
          rm -rf reports/summary.md reports/history
          git restore --source "$BASE" "reports/history*" || true
          # A server's champion may not be the one in that record. Without a record, it is met.
          recorded=$(printf '%s\n' reports/history/* | tail -n 1)
          if [ -d models/shipped ] && [[ "$recorded" != *-"$(ls models/shipped/data)".json ]]; then
            rm -rf reports/history*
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
          if [ -z "$BASE" ] && [ -f mlflow.db ] && [ -n "$(git status --porcelain reports/history)" ]; then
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
{{ upload("Upload the report", "report", "reports/") }}
