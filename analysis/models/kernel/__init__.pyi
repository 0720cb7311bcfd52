from .expectation import expected_counts as expected_counts
from .logits import block_derivatives as block_derivatives
from .logits import fill_lookup as fill_lookup
from .moments import add_up_wrong_answers as add_up_wrong_answers
from .moments import solve_distractors as solve_distractors
from .optimise import maximise as maximise
