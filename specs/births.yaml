title: Smoking in pregnancy and low birth weight
question: Among births at one Massachusetts hospital in 1986, were smokers' babies more often under 2.5 kg?
data: {path: data/births.csv}
columns:
  low: {label: low birth weight}
  smoke: {label: smoking in pregnancy}
  age: {label: mother’s age, unit: years}
  weight: {label: mother’s weight, unit: pounds}
  race: {label: race, reference: white}
  hypertension: {label: hypertension}

goal: effect
focus: smoke
response: low
predictors: [smoke, age, weight, race, hypertension]
strategy: none

report: {rows_are: [birth, births]}
