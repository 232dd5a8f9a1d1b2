title: Predicting next season's penguins
question: How well does a model of 2007 and 2008 predict body mass in 2009, and for which species?
data: {path: data/penguins.csv}
columns:
  body_mass_g: {label: Body mass, unit: g}
  flipper_length_mm: {label: Flipper length, unit: mm}
  bill_depth_mm: {label: Bill depth, unit: mm}
  species: {label: Species}
  sex: {label: Sex}

goal: prediction
response: log(body_mass_g)
predictors: [flipper_length_mm, bill_depth_mm, species, sex]
holdout: {column: year, above: 2008}
by: [species]
