import numpy as np
import pytest
from tefspan import Scorer
from tefspan.answers.stored import Check, Description


class Saying:
    """Stands in for what a scorer has learnt. An answer `mid 0.9 ...` gets that level with that confidence, and
    any other gets the second level."""

    def __init__(self, seen=(), **known):
        self.description = Description("words", seen=[Check(*row) for row in seen], **known)

    def judge(self, answers, questions, progress):
        judged = []
        for answer in answers:
            levels = np.array(list(questions[answer.question_id].levels))
            level, sure, *_ = answer.text.split() if answer.text.split()[0] in levels else (levels[1], 0.6)
            p = np.where(levels == level, float(sure), (1 - float(sure)) / (len(levels) - 1))
            judged.append((p, False))
        return judged


@pytest.fixture
def saying():
    return lambda **known: Scorer(lambda: Saying(**known))
