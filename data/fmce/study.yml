# A synthetic stand-in for the paper's FMCE responses, which are not public. README.md says how it
# is made. For real FMCE responses, start from ../fmce-template/study.yml.
version: 1
title: Ranking the wrong answers of the FMCE
synthetic: true
description: >-
  The Force and Motion Conceptual Evaluation (FMCE) asks about Newtonian
  mechanics (Thornton and Sokoloff, 1998, American Journal of Physics 66, 338).
  The responses that Smith and colleagues analysed are not public, so these
  were constructed to match the slopes and percentages of their published table. The table gives
  no discriminations, so those are assumed. Option J, "none of these", has an assumed share and
  slope. Where the table prints 1%, the side of the 1% filter on which an option falls is an
  assumption too, except in the items for which the paper's text settles it. The FMCE's questions
  are restricted, and none is reproduced here.

model:
  estimation: joint  # as mirt, which made the paper's numbers

responses: synthetic-responses.csv
key: key.csv

# J, "none of these", is fitted but not ranked.
unranked: [J]

blanks:
  drop_at: 3  # the paper drops response sets with three or more blank or unscorable answers

clusters:
  Force Sled: [1, 2, 3, 4, 5, 6, 7]
  Reversing Direction: [8, 9, 10, 11, 12, 13, 27, 28, 29]
  Force Graphs: [14, 15, 16, 17, 18, 19, 20, 21]
  Acceleration Graphs: [22, 23, 24, 25, 26]
  Newton III: [30, 31, 32, 33, 34, 35, 36, 37, 38, 39]
  Velocity Graphs: [40, 41, 42, 43]
  Energy: [44, 45, 46, 47]

published: published.csv

examples:
  key_curves: [1, 14, 22, 47]
  option_curves: [1, 8, 14, 18, 19, 47]
  slopes: 19

options:
  1: [A, B, C, D, E, F, G, J]
  2: [A, B, C, D, E, F, G, J]
  3: [A, B, C, D, E, F, G, J]
  4: [A, B, C, D, E, F, G, J]
  5: [A, B, C, D, E, F, G, J]
  6: [A, B, C, D, E, F, G, J]
  7: [A, B, C, D, E, F, G, J]
  8: [A, B, C, D, E, F, G, J]
  9: [A, B, C, D, E, F, G, J]
  10: [A, B, C, D, E, F, G, J]
  11: [A, B, C, D, E, F, G, J]
  12: [A, B, C, D, E, F, G, J]
  13: [A, B, C, D, E, F, G, J]
  14: [A, B, C, D, E, F, G, H, J]
  15: [A, B, C, D, E, F, G, H, J]
  16: [A, B, C, D, E, F, G, H, J]
  17: [A, B, C, D, E, F, G, H, J]
  18: [A, B, C, D, E, F, G, H, J]
  19: [A, B, C, D, E, F, G, H, J]
  20: [A, B, C, D, E, F, G, H, J]
  21: [A, B, C, D, E, F, G, H, J]
  22: [A, B, C, D, E, F, G, J]
  23: [A, B, C, D, E, F, G, J]
  24: [A, B, C, D, E, F, G, J]
  25: [A, B, C, D, E, F, G, J]
  26: [A, B, C, D, E, F, G, J]
  27: [A, B, C, D, E, F, G, J]
  28: [A, B, C, D, E, F, G, J]
  29: [A, B, C, D, E, F, G, J]
  30: [A, B, C, D, E, F, J]
  31: [A, B, C, D, E, F, J]
  32: [A, B, C, D, E, F, J]
  33: [A, B, C, D, E, F, J]
  34: [A, B, C, D, E, F, J]
  35: [A, B, C, D, E, J]
  36: [A, B, C, D, E, J]
  37: [A, B, C, D, E, J]
  38: [A, B, C, D, E, J]
  39: [A, B, C, D, E, J]
  40: [A, B, C, D, E, F, G, H, J]
  41: [A, B, C, D, E, F, G, H, J]
  42: [A, B, C, D, E, F, G, H, J]
  43: [A, B, C, D, E, F, G, H, J]
  44: [A, B, C, D, J]
  45: [A, B, C, D, J]
  46: [A, B, C, D, J]
  47: [A, B, C, D, J]
