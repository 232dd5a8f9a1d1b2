version: 1
data:
  path: months.csv
  missing: [NA]
  sha256: f9a32aac90212996b54c00e3a5f32641c8b3d8d52d814ce68bdc9d8d810110ac
  exclude: []
  singletons: drop
  incomplete_rows: drop
  separator: ','
  decimal: .
  encoding: utf-8
  header_row: 1
derive: {last_year: 'lag(demand, 12)'}
columns:
  month: {type: date, format: '%Y-%m', step: 1 month}
goal: prediction
response: demand
family: gaussian
predictors: [month, last_year]
keep: []
final: selected
time: month
serial_correlation: false
forecast: {periods: 3}
strategy: backward
criterion: aic
thresholds: {leverage: 2(p+1)/n, std_residual: 2.0, cooks_distance: 1.0, vif: 10.0, correlation: 0.9}
refit_without_influential: true
confidence: 0.95
standard_errors: hc3
safeguards: auto
resampling: {seed: 1, folds: 3, bootstrap: 10}
report:
  formats: [html]
  row_values: false
  min_group: 5
  authors: []
  paper: a4
  appendix: attached
  style: {}
