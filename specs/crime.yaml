title: What goes with a state's murder rate?
question: Which social conditions are associated with murder, across the US states and DC in 2009?
data: {path: data/statecrime.csv, id: state}
columns:
  murder: {label: Murder rate, unit: "per 100,000"}
  poverty: {label: Poverty, unit: "%"}
  single: {label: Single-headed families, unit: "%"}
  hs_grad: {label: High-school graduates, unit: "%"}
  urban: {label: Urban population, unit: "%"}

goal: explanation
response: murder
predictors: [poverty, single, hs_grad, urban]
