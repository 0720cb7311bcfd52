# A synthetic study with waves, groups, classes and wording, so that every chapter can be seen.
# build.py makes its responses.
version: 1
title: A synthetic course with a pretest and a post-test
synthetic: true
description: >-
  This made-up test asks about decimals, fractions, ratio and algebra.
  The responses were simulated for 24 classes in three sections of a
  course, each tested before and after teaching. Several things were planted, so that a reader can
  see whether the report finds them. At equal ability, Q4 is harder for the evening section, Q11 is
  easier for the online section, and one wrong answer of Q7 draws the evening section. The wrong
  answers of Q2 are truly tied. Four of the five labelled misconceptions are real, and of those the
  course does least against "Adds instead of scaling". One class was taught to answer 1/12 to Q6.
  The evening section is also weaker on average, which is no fault of any item.

responses: synthetic-responses.csv
key: key.csv
text: text.csv
options: [A, B, C, D, E]
id: id
wave: wave
classroom: class
group:
  column: section
  reference: day
clusters:
  Decimals: [Q1, Q2, Q3, Q4]
  Fractions: [Q5, Q6, Q7, Q8]
  Ratio: [Q9, Q10, Q11, Q12]
  Algebra: [Q13, Q14, Q15, Q16]
