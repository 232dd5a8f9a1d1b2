title: Interest rates and inflation
question: How far did US interest rates move with inflation, from 1959 to 2009?
data: {path: data/macrodata.csv, id: quarter}
columns:
  tbill_rate: {label: Treasury bill rate, unit: percentage points}
  inflation: {label: Inflation, unit: percentage points}
  unemployment: {label: Unemployment, unit: percentage points}

goal: effect
response: tbill_rate
predictors: [inflation, unemployment]
focus: inflation
time: quarter
strategy: none
