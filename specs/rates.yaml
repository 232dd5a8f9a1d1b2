title: Interest rates and inflation
question: How far did US interest rates move with inflation, from 1959 to 2009?
data: {path: data/macrodata.csv, id: quarter}
columns:
  quarter: {label: quarter}
  tbill_rate: {label: the Treasury bill rate, unit: "%"}
  inflation: {label: inflation, unit: "%"}
  unemployment: {label: unemployment, unit: "%"}

goal: effect
response: tbill_rate
predictors: [inflation, unemployment]
focus: inflation
time: quarter
strategy: none

report: {rows_are: [quarter, quarters]}
