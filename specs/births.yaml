title: Smoking in pregnancy and low birth weight
question: Among births at one Massachusetts hospital in 1986, were smokers' babies more often under 2.5 kg?
data: {path: data/births.csv}
columns:
  low: {label: Low birth weight}
  smoke: {label: Smoking}
  age: {label: Mother's age, unit: years}
  weight: {label: Mother's weight, unit: pounds}
  race: {label: Race, reference: white}
  hypertension: {label: Hypertension}

goal: effect
focus: smoke
response: low
predictors: [smoke, age, weight, race, hypertension]
strategy: none
