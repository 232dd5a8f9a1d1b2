extends: shared/survey-1985.yaml
title: The return to schooling in 1985
question: How much more did a further year of education pay?

goal: effect
focus: education
response: log(wage)
predictors: [education, experience, gender, union]
strategy: none
for_each: occupation
