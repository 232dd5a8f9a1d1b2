title: How male and female penguins differ
question: Among Adelie and Chinstrap penguins, how much heavier and larger are the males?
data:
  path: data/penguins.csv
  only: {species: [Adelie, Chinstrap]}
columns:
  body_mass_g: {label: body mass, unit: g}
  flipper_length_mm: {label: flipper length, unit: mm}
  bill_length_mm: {label: bill length, unit: mm}
  sex: {label: sex}
  species: {label: species}
  island: {label: island}

goal: effect
focus: sex
response: body_mass_g
predictors: [sex, species, island]
strategy: none

analyses:
  Flipper length: {response: flipper_length_mm}
  Bill length: {response: bill_length_mm}
  Unadjusted: {predictors: [sex]}
  Adelie only: {data: {only: {species: Adelie}}, predictors: [sex, island]}

report: {rows_are: [penguin, penguins]}
