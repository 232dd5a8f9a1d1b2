title: Forecasting the Treasury bill rate
question: Given inflation and unemployment, how well could the rate have been forecast?
data: {path: data/macrodata.csv, id: quarter}
columns:
  tbill_rate: {label: Treasury bill rate, unit: "%"}
  inflation: {label: Inflation, unit: "%"}
  unemployment: {label: Unemployment, unit: "%"}

goal: prediction
response: tbill_rate
predictors: [inflation, unemployment]
strategy: none
time: quarter
holdout: {column: quarter, above: 2004-12-31}
