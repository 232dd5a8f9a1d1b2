title: Forecasting the Treasury bill rate
question: Given inflation and unemployment, how well could the rate have been forecast?
data: {path: data/macrodata.csv, id: quarter}
columns:
  tbill_rate: {label: Treasury bill rates, unit: "%"}
  inflation: {label: inflation, unit: "%"}
  unemployment: {label: unemployment, unit: "%"}

goal: prediction
response: sqrt(tbill_rate)
predictors: [inflation, unemployment]
strategy: none
time: quarter
holdout: {column: quarter, above: 2004-12-31}

report: {rows_are: [quarter, quarters]}
