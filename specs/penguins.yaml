title: Weighing a penguin without a scale
question: How well do a bird's measurements predict its body mass?
data: {path: data/penguins.csv}
columns:
  body_mass_g: {label: body mass, unit: g}
  flipper_length_mm: {label: flipper length, unit: mm, center: true}
  bill_length_mm: {label: bill length, unit: mm}
  bill_depth_mm: {label: bill depth, unit: mm}
  species: {label: species}
  sex: {label: sex}
  island: {label: island}

goal: prediction
response: body_mass_g
predictors: [flipper_length_mm*species, bill_length_mm, bill_depth_mm, sex, island]
strategy: backward
criterion: bic

report: {rows_are: [penguin, penguins]}
