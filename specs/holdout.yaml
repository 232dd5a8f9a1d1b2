title: Predicting next season’s penguins
question: How well does a model of 2007 and 2008 predict body mass in 2009, for each species?
data: {path: data/penguins.csv}
columns:
  body_mass_g: {label: body mass, unit: g}
  flipper_length_mm: {label: flipper length, unit: mm}
  bill_depth_mm: {label: bill depth, unit: mm}
  species: {label: species}
  sex: {label: sex}

goal: prediction
response: log(body_mass_g)
predictors: [flipper_length_mm, bill_depth_mm, species, sex]
holdout: {column: year, above: 2008}
by: [species]

report: {rows_are: [penguin, penguins]}
