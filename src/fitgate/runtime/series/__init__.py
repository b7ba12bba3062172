"""Direct multi-step forecasting of many series with one regression model.

`panel` lays a table out as a grid of series by periods. `features` makes a row from it for each
series, forecast origin and step ahead. The row holds a simple *base forecast*, and other simple
forecasts as features; a learner predicts the base forecast's error. `forecaster` applies a fitted
model to the periods to come, `spread` sizes its intervals, and `totals` aggregates it.

Arrays have a row for each series, oldest value first, with NaN where a value is missing.
A constant whose comment gives no measurement is a judgement.
"""
