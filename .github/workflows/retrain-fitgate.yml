name: retrain-fitgate

on:
  workflow_dispatch:
  schedule:
    - cron: "0 5 * * 1"

# The group of a push to main, so that the two never ship at once.
concurrency: fitgate ${{ github.ref }} push

permissions:
  contents: write
  pull-requests: write

jobs:
  retrain:
    # To turn it on, set the repository variable FITGATE_RETRAIN to true. Under Settings, Actions,
    # General, allow GitHub Actions to create pull requests.
    if: >-
      vars.FITGATE_RETRAIN != '' && vars.FITGATE_RETRAIN != 'false' &&
      (github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch)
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
      - name: Bring the data up to date
        # This renews what `dvc import-db`, `import-url` or `import` made in this folder. A stage of
        # your own that fetches rows needs `always_changed: true` instead.
        run: |
          git grep -z --files-with-matches '^deps:' -- '*.dvc' | xargs -0 -r python bootstrap.py dvc update
      - name: Compare and ship
        # A failed check fails this step, and the job with it.
        run: python bootstrap.py dvc repro
        env:
          MLFLOW_TRACKING_URI: ${{ secrets.MLFLOW_TRACKING_URI }} # If empty, tracking.uri holds.
          MLFLOW_TRACKING_TOKEN: ${{ secrets.MLFLOW_TRACKING_TOKEN }}
          MLFLOW_TRACKING_USERNAME: ${{ secrets.MLFLOW_TRACKING_USERNAME }}
          MLFLOW_TRACKING_PASSWORD: ${{ secrets.MLFLOW_TRACKING_PASSWORD }}
      - name: Propose the new model
        env:
          GH_TOKEN: ${{ github.token }}
          BASE: ${{ github.ref_name }}
          BRANCH: retrain-fitgate
        run: |
          if [ -z "$(git status --porcelain reports/history)" ]; then
            echo "The model in service stays, so there is nothing to propose."
            exit
          fi
          body="$RUNNER_TEMP/summary.md"
          { cat reports/summary.md; python bootstrap.py fitgate changes "origin/$BASE"; } > "$body"
          if [ -n "$(python bootstrap.py dvc config core.remote)" ]; then python bootstrap.py dvc push --with-deps select; fi
          git add --all .
          git -c user.name=fitgate -c user.email=fitgate@users.noreply.github.com commit --quiet -m "Retrain"

          # Each run starts from main and replaces the proposal, unless that has this model and merges.
          model() { git ls-tree --name-only "$1" reports/history/ | tail -n 1 | sed 's/.*-//'; }
          if git rev-parse --quiet --verify "origin/$BRANCH" && [ "$(model "origin/$BRANCH")" = "$(model HEAD)" ] &&
            git merge-tree --write-tree "origin/$BASE" "origin/$BRANCH" > /dev/null; then
            echo "The branch $BRANCH already proposes this model."
            exit
          fi
          git push --quiet --force origin "HEAD:refs/heads/$BRANCH"
          number=$(gh pr list --head "$BRANCH" --state open --json number --jq '.[].number')
          if [ -n "$number" ]; then
            gh pr edit "$number" --body-file "$body"
          elif ! gh pr create --head "$BRANCH" --base "$BASE" --title "Retrain fitgate" --body-file "$body"; then
            git push --quiet --delete origin "$BRANCH" # So that the next run tries again.
            echo "::error::Under Settings, Actions, General, allow GitHub Actions to create pull requests."
            exit 1
          fi
      - name: Post the summary
        if: ${{ !cancelled() }}
        run: |
          if [ -f reports/summary.md ]; then
            cat reports/summary.md
          else
            echo "**The pipeline stopped before a verdict.** The job's log says why."
          fi >> "$GITHUB_STEP_SUMMARY"
      - name: Upload the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: report
          path: reports/
