data: {path: branches.csv, sha256: 400dbea7e302fb4aba1ef45830260d39da4e7288195c578a1ba3f849b248abba}
goal: effect
response: sales
predictors: [offer, log(size)]
focus: offer
safeguards: []
resampling: {folds: 3, bootstrap: 10}
for_each: region
report:
  formats: [html]
  style: {}
