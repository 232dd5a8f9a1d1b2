version: 1
data:
  path: staff.csv
  id: id
  missing: [NA]
  sha256: 5d8b5c25523cd08f08b50b618a5594daec3e37c66c70096ab5e6085ce84defdb
  exclude: []
  singletons: drop
  incomplete_rows: drop
  separator: ','
  decimal: .
  encoding: utf-8
  header_row: 1
columns: {}
goal: explanation
response: flag
family: binomial
event: '1'
predictors: [x1, x2, size, g]
keep: []
final: full
serial_correlation: false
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
  min_group: 5
  authors: []
  paper: a4
