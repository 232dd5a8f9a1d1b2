title: What goes with a state's murder rate?
question: Which social conditions are associated with murder, across the US states and DC in 2009?
data: {path: data/statecrime.csv, id: state}
columns:
  state: {label: state}
  murder: {label: the murder rate, unit: "per 100,000"}
  poverty: {label: poverty, unit: "%"}
  single: {label: single-headed families, unit: "%"}
  hs_grad: {label: high-school graduates, unit: "%"}
  urban: {label: urban population, unit: "%"}

goal: explanation
response: murder
predictors: [poverty, single, hs_grad, urban]

report: {rows_are: [state, states]}
