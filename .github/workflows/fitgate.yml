name: fitgate

on:
  push:
    branches: [main, master]
  pull_request:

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
      - name: Import the table again, if no remote keeps it
        run: |
          if [ -n "$(python bootstrap.py dvc config core.remote)" ]; then exit; fi
          git grep -z --files-with-matches '^deps:' -- '*.dvc' | xargs -0 -r python bootstrap.py dvc update
      - name: Fetch the champion of the base branch
        # A pull request meets that one, whatever it has shipped on its own.
        if: github.event_name == 'pull_request'
        run: |
          if ! git cat-file -e "$BASE:./params.yaml"; then exit 0; fi # The project is new.
          rm -rf models/shipped reports/selection.json reports/history.json
          git checkout --quiet --force "$BASE"
          if ! python bootstrap.py fitgate fetch --refit; then
            echo "::warning::The champion of $BASE was not fetched. Trying without an MLflow server."
            MLFLOW_TRACKING_URI=sqlite:///mlflow.db python bootstrap.py fitgate fetch --refit || true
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
          MLFLOW_TRACKING_URI: ${{ secrets.MLFLOW_TRACKING_URI }} # If empty, tracking.uri holds.
          MLFLOW_TRACKING_TOKEN: ${{ secrets.MLFLOW_TRACKING_TOKEN }}
          MLFLOW_TRACKING_USERNAME: ${{ secrets.MLFLOW_TRACKING_USERNAME }}
          MLFLOW_TRACKING_PASSWORD: ${{ secrets.MLFLOW_TRACKING_PASSWORD }}
      - name: Compare and ship
        # A failed check fails this step, and the job with it.
        run: python bootstrap.py dvc repro
        env:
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
        run: |
          body="$RUNNER_TEMP/summary.md"
          echo "$MARK" > "$body"
          if [ -f reports/summary.md ]; then
            cat reports/summary.md >> "$body"
            if [ -n "$BASE" ]; then python bootstrap.py fitgate changes "$BASE" >> "$body"; fi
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
      - name: Upload the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: report
          path: reports/
