title: The union wage premium in 1985
question: How much more did a union job pay than a comparable job without one?
data: {path: data/cps1985.csv}
columns:
  wage: {label: hourly wage, unit: $}
  union: {label: union job}
  education: {label: education, unit: years}
  experience: {label: experience, unit: years, center: true}
  gender: {label: gender}
  occupation: {label: occupation, reference: worker}
  sector: {label: sector}
  region: {label: region}
  ethnicity: {label: ethnicity}
  married: {label: marriage}

goal: effect
focus: union
response: log(wage)
predictors: [union, education, experience, experience^2, gender, occupation, sector, region, ethnicity, married]

report: {rows_are: [worker, workers]}
