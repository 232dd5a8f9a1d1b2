title: Progabide for epilepsy
question: Did progabide reduce the number of seizures over eight weeks, compared with a placebo?
data: {path: data/epilepsy.csv, id: patient}
columns:
  patient: {label: patient}
  seizures: {label: seizures}
  treatment: {label: treatment, reference: placebo}
  baseline: {label: seizures before the trial}
  age: {label: age, unit: years}

goal: effect
focus: treatment
randomised: true
response: seizures
family: poisson
predictors: [treatment, age, log(baseline)]

report: {rows_are: [patient, patients]}
