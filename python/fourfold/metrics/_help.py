"""The parameters that many functions share, described once and added to the help of each."""

from types import FunctionType

_SHARED = {
    "y_true": "The true labels: one a row, or where matrices are taken, a column a label.",
    "y_pred": "The predicted labels, in the same form.",
    "y_score": "The scores, higher where a label is more likely.",
    "y_proba": "The probabilities: the positive label's, or a column for each label.",
    "y_prob": "The probabilities of the positive label.",
    "y1": "One rater's labels.",
    "y2": "The other's.",
    "labels": "The labels to use, in their order; by default those that occur, sorted.",
    "pos_label": "The positive label, of two.",
    "average": 'How the labels\' values become one, such as "macro"; None gives each.',
    "sample_weight": "One weight a row.",
    "zero_division": 'The value of 0/0; "warn" gives 0 and a warning.',
    "drop_intermediate": "Leaves out the points that do not change the drawn curve.",
    "digits": "How many decimals to print.",
}


def add_parameters(function: FunctionType) -> None:
    code, (prose, mark, example) = function.__code__, (function.__doc__ or "").partition(">>>")
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    # Beside y_proba, y_pred is its former name.
    shared = [
        name for name in names if name in _SHARED and (name, names[1]) != ("y_pred", "y_proba")
    ]
    if shared and mark:
        # Python 3.13 and later strip a docstring's indentation.
        indent = prose.rpartition("\n")[2]
        lines = ["Args:", *(f"    {name}: {_SHARED[name]}" for name in shared)]
        function.__doc__ = prose + f"\n{indent}".join(lines) + f"\n\n{indent}{mark}{example}"
