# A study for `distractors`. A line that starts with # is a comment: remove the # to use the
# setting on it. Paths are relative to this file.
version: 1

title: What the wrong answers say
authors: []
# description: Who took the test, and when. The report prints this.

# responses: answers.csv

# The key is a file with the columns item and key, or each item's correct answer, as in `Q1: B`, or
# `Q1: [B, D]` to accept two. Without this setting, it is read from the responses.
# key: key.csv

# The items to analyse; without this, all that the key has.
# items: [Q1, Q2, Q3]

# The valid options, as one list or as a list for each item. Other answers are unscorable.
# options: [A, B, C, D, E]

# Options that are fitted but not ranked, such as "none of these".
unranked: []

# Codes for no answer. `score: wrong` counts a blank as wrong, and `drop_at: 3` drops a response
# set with three or more.
# blanks:
#   codes: [99]

# Scrambled versions, and a file with the columns version, item, master and options.
# versions:
#   column: Form
#   map: versions.csv

# The wording, in a file with the columns item, option, text and label. `show_text: false` keeps
# all wording out of the report, and `maths: true` reads $...$ in it as TeX.
# text: text.csv

# Items that belong together; the report sums up each cluster.
# clusters:
#   First topic: [Q1, Q2, Q3]

# The columns that give the student, the sitting (pretest or post-test) and the class.
# id: student
# wave: time
# wave_order: [pre, post]
# classroom: section

# Groups to compare for fairness. `reference` is the group that the others are compared with.
# group:
#   column: gender

# A column whose parts are compared, and one with an outside measure, such as an exam mark.
# compare_by: campus
# criterion: exam

# The smallest group of students that anything shareable describes.
# privacy:
#   min_group: 10

# Options with fewer choosers are too rare to rank.
# thresholds:
#   min_choosers: 5

# resampling:
#   replicates: 2000
#   seed: 2020
