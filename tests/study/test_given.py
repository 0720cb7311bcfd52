import numpy as np
import pandas as pd

from analysis import load_study


def test_a_lone_student_in_a_make_up_sitting_is_marked_out_of_the_whole_test():
    items = [f"Q{number}" for number in range(10)]
    answers = np.random.default_rng(0).choice(list("AABCD"), (41, 10))
    answers[40] = ["A", "", "A", "", "", "A", "", "", "B", "A"]
    frame = pd.DataFrame(answers, columns=items).assign(wave=["t1"] * 20 + ["t2"] * 20 + ["t3"])
    last = load_study(frame, dict.fromkeys(items, "A")).roster.iloc[-1]
    assert (last["number_correct"], last["out_of"]) == (4, 10)
