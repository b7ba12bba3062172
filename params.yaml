# Edit this file, then run `dvc repro`. docs/reference/params.md explains every key.

data:
  path: data/raw/ames.csv
  target: Sale_Price

clean:
  duplicates: keep      # keep: copies stay on one side of every split | drop
  ranges: {}            # rows outside are dropped: {Gr_Liv_Area: {max: 4000}}

split:
  method: random        # random | stable | group | time | given
  test_size: 0.2
  folds: 5
  seed: 42

# Simplest first. `model` is a built-in name or an import path.
candidates:
  linear: {model: linear}
  huber: {model: huber}
  tree: {model: tree, params: {max_depth: 4}}
  kernel: {model: kernel}
  log_kernel: {model: kernel, params: {components: 0, random_state: 1}, target_transform: log}
  forest: {model: extra_trees}
  boost: {model: lightgbm}
  # Absolute loss while evaluate.cost is even; otherwise the quantile that costs least.
  boost_quantile: {model: lightgbm, params: {objective: quantile}, target_transform: log}
  network: {model: network, params: {epochs: 30, members: 2, components: 16}}
  network_mae:
    model: network
    params: {loss: mae, frequency: 20, epochs: 30, members: 2}
    target_transform: log
  blend_rmse: {model: blend, loss: rmse}
  blend_mae: {model: blend, loss: mae}

evaluate:
  segments: [Neighborhood, Bldg_Type, Year_Built]
  cost: {under: 1, over: 1}  # the price of a dollar too low and too high, for the metric `cost`
  interval: 0.9         # the share of actual values that `lower` and `upper` should enclose

selection:              # changing anything here fits nothing
  metric: mae           # mae | rmse | r2 | mape | smape | mase | rmsle | median_ae | max_error | cost
  gates: {r2: {min: 0.8}}
  champion: not_worse   # not_worse | better | ignore
  tolerance: 0.1        # the share of error beyond the champion's that may still ship
  ship: all_rows        # all_rows: the winner retrained on every row | tested

tracking:
  experiment: ames      # in MLflow; also the registered model's name
