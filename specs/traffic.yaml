title: Beer taxes and traffic deaths, 1982 to 1988
question: When a state raised its tax on a case of beer, did fewer people die on its roads?
data: {path: data/fatalities.csv, id: state_year}
columns:
  deaths: {label: traffic deaths, unit: "per 10,000 people"}
  beertax: {label: beer tax, unit: $}
  drinkage: {label: legal drinking age, unit: years}
  unemp: {label: unemployment, unit: "%"}
  income: {label: income per head, unit: $}
  miles: {label: distance per driver, unit: miles}
  state: {label: state}
  year: {label: year}
  state_year: {label: state and year}

goal: effect
focus: beertax
response: deaths
predictors: [beertax, drinkage, unemp, spline(income), miles]
absorb: [state, year]
strategy: none

report: {rows_are: [state-year, state-years]}
