title: Airline passengers in the next six months
question: How many international passengers should we plan for in the first half of 1961?
data: {path: data/airline.csv, id: month}
derive:
  half_year_ago: lag(passengers, 6)
  year_ago: lag(passengers, 12)
  year_and_a_half_ago: lag(passengers, 18)
columns:
  month: {label: month}
  passengers: {label: passengers, unit: thousand}
  half_year_ago: {label: passengers 6 months earlier, unit: thousand}
  year_ago: {label: passengers 12 months earlier, unit: thousand}
  year_and_a_half_ago: {label: passengers 18 months earlier, unit: thousand}

goal: prediction
response: log(passengers)
predictors: [log(half_year_ago), log(year_ago), log(year_and_a_half_ago)]
strategy: none
time: month
forecast: {periods: 6}

report: {rows_are: [month, months]}
