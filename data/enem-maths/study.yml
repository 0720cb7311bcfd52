# The responses and the key are not part of the project: see README.md.
version: 1
title: The wrong answers of ENEM 2019, mathematics
description: >-
  These are real answers to the mathematics test of Brazil's school-leaving exam, from INEP's public microdata.
  The Instituto Nacional de Estudos e Pesquisas Educacionais Anísio Teixeira (INEP) collected and published
  them, and has not reviewed this analysis. The candidates are a random sample from two states, and their four
  booklets were put in one order. The outside measure is their mean official score in three other subjects.
responses: responses.csv
key: key.csv
criterion: other_subjects
