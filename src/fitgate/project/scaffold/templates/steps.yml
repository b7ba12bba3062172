{# What the three workflows share. #}
{% set run = prefix | default("") %}
{% set folder = folder | default("") %}
{% set inside = folder ~ "/" if folder else "" %}
{% set gate = workflow | default("fitgate") %}
{% set environment = "environment: ${{ vars.FITGATE_ENVIRONMENT }} # If set, it holds the secrets that can write." %}
{% set has_remote = '[ -n "$(' ~ run ~ 'dvc config core.remote)" ]' %}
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
          # The text of .dvc/config.local, with credentials for the DVC remote and any database.
          DVC_CONFIG_LOCAL: {{ "${{ secrets.DVC_CONFIG_LOCAL }}" }}
        run: |
          if [ -n "$DVC_CONFIG_LOCAL" ]; then
            echo "$DVC_CONFIG_LOCAL" > "$({{ run }}dvc root)/.dvc/config.local"
          fi
          if {{ has_remote }}; then
            {{ run }}dvc pull --allow-missing --with-deps --recursive select . || echo "::warning::dvc pull failed."
          fi
          rm -f reports/summary.md reports/report.html # So that a failure posts no old verdict.
{% endset %}
{% set update = "git grep -z --files-with-matches '^deps:' -- '*.dvc' | xargs -0 -r " ~ run ~ "dvc update" %}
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
{% macro upload(title, name, path) %}
      - name: {{ title }}
        if: {{ "${{ !cancelled() }}" }}
        uses: actions/upload-artifact@v6
        with:
          name: {{ name }}
          path: {{ (inside ~ path) | yaml }}
{%- endmacro %}
