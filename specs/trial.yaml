title: Progabide for epilepsy
question: Did progabide reduce the number of seizures over eight weeks, compared with a placebo?
data: {path: data/epilepsy.csv, id: patient}
columns:
  seizures: {label: Seizures}
  treatment: {label: Treatment, reference: placebo}
  baseline: {label: Seizures before the trial}
  age: {label: Age, unit: years}

goal: effect
focus: treatment
randomised: true
response: seizures
family: poisson
predictors: [treatment, log(baseline), age]
