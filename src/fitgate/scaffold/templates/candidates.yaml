{% set logged = ", target_transform: " ~ log if log else "" %}
candidates:
  linear: {model: linear}
  huber: {model: huber}
{% if log %}
  log_ridge: {model: ridge{{ logged }}}
{% endif %}
  tree: {model: tree, params: {max_depth: 4}}
  kernel: {model: kernel}
{% if log %}
  log_kernel: {model: kernel{{ logged }}}
{% endif %}
  forest: {model: extra_trees}
  boost: {model: lightgbm, final: average}
  # Absolute loss while evaluate.cost is even; otherwise the quantile that costs least.
  boost_quantile: {model: lightgbm, final: average, params: {objective: quantile}{{ logged }}}
  blend_rmse: {model: blend, loss: rmse}
  blend_mae: {model: blend, loss: mae}
