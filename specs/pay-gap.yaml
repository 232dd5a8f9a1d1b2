title: The pay gap between women and men in 1985
question: Were women paid less than men of the same education, experience and occupation?
data: {path: data/cps1985.csv}
columns:
  wage: {label: hourly pay, unit: $}
  gender: {label: gender, recode: {male: men, female: women}, reference: men}
  education: {label: education, unit: years}
  experience: {label: experience, unit: years}
  occupation: {label: occupation, recode: {worker: manual}, reference: manual}

goal: effect
focus: gender
response: log(wage)
predictors: [gender, education, spline(experience), occupation]
strategy: none
nested_models:
  Raw: []
  Background: [education, spline(experience)]
  Job: [occupation]
by: [occupation]

report: {rows_are: [worker, workers]}
