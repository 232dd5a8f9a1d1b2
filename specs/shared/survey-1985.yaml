# What every report on this survey shares. A spec takes it in with `extends`, and its path is relative to this file.
data: {path: ../data/cps1985.csv}
columns:
  wage: {label: hourly wage, unit: $}
  education: {label: education, unit: years}
  experience: {label: experience, unit: years}
  union: {label: union job}
report: {rows_are: [worker, workers]}
