title: Health insurance and health
question: Are married women with health insurance more often in very good health than those without?
data: {path: data/nhis2009.csv}
derive:
  healthy: health >= 4
columns:
  healthy: {label: very good health}
  insured: {label: health insurance}
  age: {label: age, unit: years}
  schooling: {label: schooling, unit: years}
  employed: {label: employment}

goal: effect
focus: insured
response: healthy
predictors: [insured, age, spline(schooling), employed]
measure: ratio
survey: {weights: perweight}
by: [employed]

report: {rows_are: [woman, women]}
