title: Beer taxes and traffic deaths, 1982 to 1988
question: When a state raised its tax on beer, did fewer people die on its roads?
data: {path: data/fatalities.csv}
columns:
  deaths: {label: Traffic deaths, unit: "per 10,000 people"}
  beertax: {label: Tax on a case of beer, unit: $}
  drinkage: {label: Legal drinking age, unit: years}
  unemp: {label: Unemployment, unit: "%"}
  income: {label: Income per head, unit: $}
  miles: {label: Distance per driver, unit: miles}
  state: {label: State}
  year: {label: Year}

goal: effect
focus: beertax
response: deaths
predictors: [beertax, drinkage, unemp, log(income), miles]
absorb: [state, year]
