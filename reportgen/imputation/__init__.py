"""Multiple imputation of missing predictors: the chain that draws them, and an estimator that pools the fits."""
