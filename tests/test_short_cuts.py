"""The short cuts for plain input give what the full rules give, and leave bad input to them."""

import fourfold as ff
import numpy as np
import pytest
import samples
from checks import refused


@pytest.mark.parametrize("truth_type", ["?", "i8"])
@pytest.mark.parametrize("score_type", ["f4", "f8"])
def test_a_bad_row_beside_a_threshold_is_found_anywhere(truth_type, score_type, instruction_set):
    truth, scores = samples.scored(16_500)
    truth, scores = truth.astype(truth_type), scores.astype(score_type)
    for row in (0, 31, 32, 16_383, 16_384, 16_499):
        for bad in (np.nan, np.inf):
            with refused(ValueError, "y_pred", row=row):
                ff.count(truth, samples.with_value(scores, row, bad), threshold=0.5)
        for bad in (2, -1, 2**32 + 1) if truth_type == "i8" else ():
            with refused(ValueError, "y_true", bad, row=row):
                ff.count(samples.with_value(truth, row, bad), scores, threshold=0.5)
    with refused(ValueError, "threshold", "nan"):
        ff.count(truth, scores, threshold=np.nan)


@pytest.mark.parametrize("score", [0.7, np.float32(0.7), np.float64(0.7), 1, 0, -np.inf], ids=repr)
def test_one_event_is_compared_in_its_own_type(score):
    grid = [1, 0.7 + 1e-9, 0.7, 0.7 - 1e-9, 0]
    single, batch = ff.Tally.scores(grid), ff.Tally.scores(grid)
    single.add(True, score)
    batch.update([True], np.array([score]))
    assert single.snapshot() == batch.snapshot()
    assert (
        single.snapshot().tp.tolist()
        == (score >= np.array(grid, np.result_type(np.array([score]), 0.5))).tolist()
    )


def test_a_batch_of_scores_is_counted_as_count_does():
    truth, scores = samples.scored(300)
    for options in ({}, {"pos_label": 0}, {"ignore_label": 0}):
        other = {"neg_label": 1} if "pos_label" in options else {}
        tally = ff.Tally.binary(threshold=0.25, **options, **other)
        tally.update(truth, scores)
        assert tally.snapshot() == ff.count(truth.tolist(), scores, threshold=0.25, **options)


def test_long_and_short_string_dtype_text_keeps_apart():
    words = ["", "a", "fifteen bytes..", "sixteen bytes...", "sixteen bytes..!", "x" * 300]
    truth, predicted = (samples.named(side, words) for side in samples.labels(9_000, len(words)))
    strings = (np.array(side, samples.STRINGS()) for side in (truth, predicted))
    assert ff.confusion(*strings) == ff.confusion(truth, predicted)
