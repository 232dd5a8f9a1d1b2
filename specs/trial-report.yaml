# The trial of trial.yaml as one report: a further outcome, an unadjusted comparison, the author's text and a house style.
extends: trial.yaml
derive:
  halved: seizures <= baseline / 2
columns:
  halved: {label: halving of seizures}

analyses:
  Seizures halved: {response: halved, family: binomial}
  Unadjusted: {predictors: [treatment]}

report:
  body: trial-report.md
  authors: [A. Statistician]
  client: the steering committee
  style: {accent: "#7a0026", footer: Confidential}
