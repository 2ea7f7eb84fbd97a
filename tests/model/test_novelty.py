import numpy as np
import pytest

from nanni_port.model.novelty import Novelty


@pytest.mark.parametrize(("count", "classes"), [(4200, 2), (10_000, 6)])
def test_no_class_is_unfamiliar_when_rows_take_the_classes_in_turn(count, classes):
    random, codes = np.random.default_rng(0), np.arange(count) % classes
    statistics, new = random.normal(size=(2, count, 8)) + 30 * np.eye(8)[codes]
    novelty = Novelty.fit(statistics, np.arange(count))
    flagged = novelty(new, []) > 1
    assert max(flagged[codes == each].mean() for each in range(classes)) < 0.1
