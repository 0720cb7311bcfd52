# A study of real responses to the Force and Motion Conceptual Evaluation (FMCE).
# Put your file beside this one as responses.csv, which git ignores, and run:
#
#     distractors report data/fmce-template/study.yml --out my-report
#
# The key and the options follow Table II, and the clusters Table I, of Smith et al. (2020).
version: 1

title: Ranking incorrect responses to the FMCE
authors: []
# description: Who took the test, and when. The report prints this.

responses: responses.csv
# Or a file for each wave:
# responses: {pre: pretest.csv, post: posttest.csv}

# How the columns are named, with {item} for 1 to 47. The pattern that fits best is used; add
# yours if it is not here. For columns such as pre_Q1 and post_Q1, use "{wave}_Q{item}" alone.
columns:
  answer: ["{item}", "Q{item}", "FMCE{item}", "FMCE_{item}", "Item{item}", "Question {item}"]

# Where students answered twice, name these columns, so that resampling draws students.
# id: student
# wave: time

# group:
#   column: gender

# J, "none of these", is fitted but not ranked.
unranked: [J]

blanks:
  codes: []
  drop_at: 3  # the paper drops response sets with three or more blank or unscorable answers

clusters:
  Force Sled: [1, 2, 3, 4, 5, 6, 7]
  Reversing Direction: [8, 9, 10, 11, 12, 13, 27, 28, 29]
  Force Graphs: [14, 15, 16, 17, 18, 19, 20, 21]
  Acceleration Graphs: [22, 23, 24, 25, 26]
  Newton III: [30, 31, 32, 33, 34, 35, 36, 37, 38, 39]
  Velocity Graphs: [40, 41, 42, 43]
  Energy: [44, 45, 46, 47]

# The paper's numbers come from the joint fit, so a comparison with them uses it too. For findings
# about your own students, delete these two lines: the default holds up better in real classes.
model:
  estimation: joint

published: ../fmce/published.csv
compare: [../fmce/published.csv]  # tests each published order; add other sites' calibrations here

examples:
  key_curves: [1, 14, 22, 47]
  option_curves: [1, 8, 14, 18, 19, 47]
  slopes: 19

key:
  1: B
  2: D
  3: F
  4: F
  5: D
  6: B
  7: B
  8: A
  9: A
  10: A
  11: A
  12: A
  13: A
  14: E
  15: E
  16: A
  17: E
  18: B
  19: B
  20: G
  21: E
  22: A
  23: B
  24: C
  25: B
  26: C
  27: A
  28: A
  29: A
  30: E
  31: E
  32: E
  33: E
  34: E
  35: A
  36: A
  37: A
  38: A
  39: E
  40: A
  41: F
  42: B
  43: D
  44: B
  45: B
  46: A
  47: A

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
