version: 1
data:
  path: data.csv
  missing: [NA]
  sha256: 311aa291cb3efc9abdeed045fc24e465d12afe06ca581d05f798af7dcf627be8
  exclude: []
  separator: ','
  decimal: .
  encoding: utf-8
  header_row: 1
columns: {}
goal: prediction
response: y
predictors: all
ignore: []
keep: []
final: selected
strategy: backward
criterion: aic
thresholds: {leverage: 2(p+1)/n, std_residual: 2.0, cooks_distance: 1.0, vif: 10.0, correlation: 0.9}
refit_without_influential: true
confidence: 0.95
standard_errors: classical
resampling: {seed: 1, folds: 10, bootstrap: 20}
report:
  formats: [html]
  row_values: false
  authors: []
  paper: a4
