{% from "steps.yml" import run, gate, environment, has_remote, setup, update, mlflow, defaults, upload with context %}
name: retrain-{{ gate }}

on:
  workflow_dispatch:
  schedule:
    - cron: "0 5 * * 1"
{{ defaults }}
# The group of a push to main, so that the two never ship at once.
concurrency: {{ gate }} {{ "${{ github.ref }}" }} push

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
    {{ environment }}
    steps:
{{ setup }}      - name: Bring the data up to date
        # This renews what `dvc import-db`, `import-url` or `import` made in this folder. A stage of
        # your own that fetches rows needs `always_changed: true` instead.
        run: |
          {{ update }}
      - name: Compare and ship
        # A failed check fails this step, and the job with it.
        run: {{ run }}dvc repro
        env:
{{ mlflow }}      - name: Propose the new model
        env:
          GH_TOKEN: {{ "${{ github.token }}" }}
          BASE: {{ "${{ github.ref_name }}" }}
          BRANCH: retrain-{{ gate }}
        run: |
          if [ -z "$(git status --porcelain reports/history)" ]; then
            echo "The model in service stays, so there is nothing to propose."
            exit
          fi
          body="$RUNNER_TEMP/summary.md"
          { cat reports/summary.md; {{ run }}fitgate changes "origin/$BASE"; } > "$body"
          if {{ has_remote }}; then {{ run }}dvc push --with-deps select; fi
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
          elif ! gh pr create --head "$BRANCH" --base "$BASE" --title "Retrain {{ gate }}" --body-file "$body"; then
            git push --quiet --delete origin "$BRANCH" # So that the next run tries again.
            echo "::error::Under Settings, Actions, General, allow GitHub Actions to create pull requests."
            exit 1
          fi
      - name: Post the summary
        if: {{ "${{ !cancelled() }}" }}
        run: |
          if [ -f reports/summary.md ]; then
            cat reports/summary.md
          else
            echo "**The pipeline stopped before a verdict.** The job's log says why."
          fi >> "$GITHUB_STEP_SUMMARY"
{{ upload("Upload the report", "report", "reports/") }}
