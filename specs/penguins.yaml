title: Weighing a penguin without a scale
question: How well do a bird's measurements predict its body mass?
data: {path: data/penguins.csv}
columns:
  body_mass_g: {label: Body mass, unit: g}
  flipper_length_mm: {label: Flipper length, unit: mm, center: true}
  bill_length_mm: {label: Bill length, unit: mm}
  bill_depth_mm: {label: Bill depth, unit: mm}
  species: {label: Species}
  sex: {label: Sex}
  island: {label: Island}

goal: prediction
response: body_mass_g
predictors: [flipper_length_mm*species, bill_length_mm, bill_depth_mm, sex, island]
strategy: backward
criterion: bic
