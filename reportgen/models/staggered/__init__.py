"""The imputation estimator of Borusyak, Jaravel and Spiess (2024), for a policy that units adopt at different times.

It fits the fixed effects and the slopes on the untreated rows alone. A treated row's gain is its response less that
fit's prediction, and the policy's effect is the average gain. `estimator` is what the stages use, and `replicates`
gives the sums of the fit without each cluster, for the jackknife.
"""
