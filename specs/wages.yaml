title: The union wage premium in 1985
question: How much more did a union job pay than a comparable job without one?
data: {path: data/cps1985.csv}
columns:
  wage: {label: Hourly wage, unit: $}
  union: {label: Union job}
  education: {label: Education, unit: years}
  experience: {label: Experience, unit: years, center: true}
  gender: {label: Gender}
  occupation: {label: Occupation, reference: worker}
  sector: {label: Sector}
  region: {label: Region}
  ethnicity: {label: Ethnicity}
  married: {label: Married}

goal: effect
focus: union
response: log(wage)
predictors: [union, education, experience, experience^2, gender, occupation, sector, region, ethnicity, married]
