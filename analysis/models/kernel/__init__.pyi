from .expectation import expected_counts as expected_counts
from .logits import fill_lookup as fill_lookup
from .logits import solve_blocks as solve_blocks
from .moments import add_up_wrong_answers as add_up_wrong_answers
from .optimise import maximise as maximise
