# A synthetic study with waves and groups, so that every chapter can be seen. build.py makes it.
version: 1
title: A synthetic course with a pretest and a post-test
synthetic: true
description: >-
  The responses were simulated for three sections of a course, each tested before and after
  teaching. Four things were planted, so that a reader can see whether the report finds them. At
  equal ability, Q4 is harder for the evening section, Q11 is easier for the online section, and
  one wrong answer of Q7 draws the evening section. The wrong answers of Q2 are truly tied. The
  evening section is also weaker on average, which is no fault of any item.

responses: synthetic-responses.csv
key: key.csv
options: [A, B, C, D, E]
id: id
wave: wave
group:
  column: section
  reference: day
clusters:
  Part one: [Q1, Q2, Q3, Q4]
  Part two: [Q5, Q6, Q7, Q8]
