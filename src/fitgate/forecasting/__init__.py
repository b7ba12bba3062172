"""Making a table of series into rows and folds that any candidate can be judged on."""
