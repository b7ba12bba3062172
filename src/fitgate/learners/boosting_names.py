"""The LightGBM parameters that a candidate may set. Its Python package does not list aliases."""

from collections.abc import Mapping
from typing import Any

from fitgate.runtime.errors import FitgateError, quote, suggest


def _mains(groups: str) -> dict[str, str]:
    """Map each name to the first of its group, where `=` joins the names of a group."""
    return {name: group.split("=")[0] for group in groups.split() for name in group.split("=")}


NAMES = _mains("""
    objective=objective_type=app=application=loss boosting=boosting_type=boost data_sample_strategy
    num_iterations=num_iteration=n_iter=num_tree=num_trees=num_round=num_rounds=nrounds
    num_iterations=num_boost_round=n_estimators=max_iter learning_rate=shrinkage_rate=eta
    num_leaves=num_leaf=max_leaves=max_leaf=max_leaf_nodes max_depth seed=random_seed=random_state
    num_threads=num_thread=nthread=nthreads=n_jobs deterministic force_col_wise force_row_wise
    min_data_in_leaf=min_data_per_leaf=min_data=min_child_samples=min_samples_leaf
    min_sum_hessian_in_leaf=min_sum_hessian_per_leaf=min_sum_hessian=min_hessian=min_child_weight
    bagging_fraction=sub_row=subsample=bagging bagging_freq=subsample_freq
    bagging_seed=bagging_fraction_seed feature_fraction=sub_feature=colsample_bytree
    feature_fraction_bynode=sub_feature_bynode=colsample_bynode feature_fraction_seed
    extra_trees=extra_tree extra_seed early_stopping_min_delta first_metric_only
    early_stopping_round=early_stopping_rounds=early_stopping=n_iter_no_change
    max_delta_step=max_tree_output=max_leaf_output lambda_l1=reg_alpha=l1_regularization
    lambda_l2=reg_lambda=lambda=l2_regularization linear_tree=linear_trees linear_lambda
    min_gain_to_split=min_split_gain drop_rate=rate_drop max_drop skip_drop xgboost_dart_mode
    uniform_drop drop_seed top_rate other_rate path_smooth cegb_tradeoff cegb_penalty_split
    monotone_constraints_method=monotone_constraining_method=mc_method verbosity=verbose
    monotone_penalty=monotone_splits_penalty=ms_penalty=mc_penalty metric=metrics=metric_types
    use_quantized_grad num_grad_quant_bins quant_train_renew_leaf stochastic_rounding
    max_bin=max_bins min_data_in_bin bin_construct_sample_cnt=subsample_for_bin
    data_random_seed=data_seed is_enable_sparse=is_sparse=enable_sparse=sparse use_missing
    enable_bundle=is_enable_bundle=bundle zero_as_missing feature_pre_filter boost_from_average
    histogram_pool_size=hist_pool_size alpha fair_c poisson_max_delta_step tweedie_variance_power
    device_type=device gpu_platform_id gpu_device_id gpu_use_dp
""")
OBJECTIVES = _mains("""
    regression=regression_l2=l2=mean_squared_error=mse=l2_root=root_mean_squared_error=rmse
    regression_l1=l1=mean_absolute_error=mae mape=mean_absolute_percentage_error
    huber fair quantile poisson gamma tweedie binary
""")
# The settings that make a fit repeatable and silent.
REPEATABLE = {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbosity": -1}
BOOSTERS = _mains("gbdt=gbrt rf=random_forest dart goss")
_INSTEAD = {
    "weight_column weight": "Set data.weight instead.",
    "monotone_constraints monotone_constraint monotonic_cst mc": "Set data.monotonic instead.",
    "categorical_feature categorical_features categorical_column cat_feature cat_column "
    "cat_l2 cat_smooth max_cat_threshold max_cat_to_onehot min_data_per_group": (
        "Categories are encoded before LightGBM sees them; data.types says which they are."
    ),
    "interaction_constraints feature_contri feature_contrib feature_penalty fc fp "
    "max_bin_by_feature cegb_penalty_feature_lazy cegb_penalty_feature_coupled": (
        "It goes by a column's position, which encoding changes."
    ),
    "reg_sqrt": "Set target_transform instead.",
}
REFUSED = {name: advice for names, advice in _INSTEAD.items() for name in names.split()}
# With any of these set, LightGBM takes a monotonic constraint and then breaks it.
NOT_MONOTONIC = ("linear_tree", "path_smooth", "quant_train_renew_leaf", "zero_as_missing")


def by_main_names(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parameters and their values in the main spelling of those that LightGBM takes.

    Raises a ValueError for a parameter that is given twice, or an unknown objective or boosting.
    """
    given: dict[str, Any] = {}
    for name, value in params.items():
        if NAMES[name] in given:
            raise FitgateError(f"lightgbm is given {NAMES[name]} twice, once as {quote(name)}.")
        if value is None:  # As in LightGBM, that turns stopping off, and leaves any other default.
            given |= {NAMES[name]: 0} if NAMES[name] == "early_stopping_round" else {}
            continue
        if isinstance(value, str):  # LightGBM ignores the case, and reads "false" as false.
            value = value.strip().lower()
            value = {"true": True, "false": False}.get(value, value)
        given[NAMES[name]] = value
    objective = given.get("objective") or "regression"
    given["objective"] = _main_value(objective, OBJECTIVES, "regression objective")
    if given.get("boosting") is not None:
        given["boosting"] = _main_value(given["boosting"], BOOSTERS, "boosting")
    return given


def _main_value(value: Any, mains: Mapping[str, str], noun: str) -> str:
    if str(value) not in mains:
        raise FitgateError(f"lightgbm has no {noun} {quote(value)}. {suggest(value, mains)}")
    return mains[value]
