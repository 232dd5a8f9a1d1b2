title: The pay gap between women and men in 1985
question: Were women paid less than men of the same education, experience and occupation?
data: {path: data/cps1985.csv}
columns:
  wage: {label: Hourly wage, unit: $}
  gender: {label: Gender, reference: male}
  education: {label: Education, unit: years}
  experience: {label: Experience, unit: years}
  occupation: {label: Occupation, reference: worker}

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
