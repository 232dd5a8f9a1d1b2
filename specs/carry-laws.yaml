title: Right-to-carry laws and violent crime, 1977 to 1999
question: After a state let its residents carry concealed guns, did violent crime change?
data: {path: data/guns.csv}
columns:
  violent: {label: violent crime, unit: "per 100,000 people"}
  law: {label: right-to-carry law}
  prisoners: {label: prisoners, unit: "per 100,000 people"}
  income: {label: income per head, unit: $}
  male: {label: share of young men, unit: "%"}
  state: {label: state}
  year: {label: year}

goal: effect
focus: law
response: log(violent)
predictors: [law, spline(prisoners), spline(income), spline(male)]
absorb: [state, year]
strategy: none

report: {rows_are: [state-year, state-years]}
