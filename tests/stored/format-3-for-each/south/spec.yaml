version: 1
data:
  path: branches.csv
  missing: [NA]
  sha256: 400dbea7e302fb4aba1ef45830260d39da4e7288195c578a1ba3f849b248abba
  only:
    region: [South]
  exclude: []
  singletons: drop
  incomplete_rows: drop
  separator: ','
  decimal: .
  encoding: utf-8
  header_row: 1
columns: {}
goal: effect
response: sales
family: gaussian
predictors: [offer, log(size)]
focus: offer
measure: difference
keep: []
final: selected
serial_correlation: false
randomised: false
strategy: backward
criterion: aic
thresholds: {leverage: 2(p+1)/n, std_residual: 2.0, cooks_distance: 1.0, vif: 10.0, correlation: 0.9}
refit_without_influential: true
confidence: 0.95
standard_errors: hc3
safeguards: []
resampling: {seed: 1, folds: 3, bootstrap: 10}
group: South
report:
  formats: [html]
  row_values: false
  min_group: 5
  authors: []
  paper: a4
  appendix: attached
  style: {}
