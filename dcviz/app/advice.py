"""Errors in the words of a page, which has controls where Python has arguments."""

import re

_MORE = "under “more”"
# What an error says to a programmer, and what it says on a page, where {columns} is the place at
# which a column is given its role.
_REWORDINGS = {
    r" \(n_samples=\d+\)": "",
    r"Ask for fewer clusters\.": "Move the slider for their number, K, to the left.",
    r"(There is no feature to cluster by\.) Choose at least one\.": (
        r"\1 Tick at least one under Features."
    ),
    r"(There is no column to pair with\.) Choose at least one\.": (
        r"\1 Tick at least one under “Paired with”."
    ),
    r"Choose a column whose values repeat\.": "Choose a Target whose values repeat.",
    r"set outcome to 'amounts'": "have it Read as amounts",
    r"If they are shares of classes, set outcome=.*": f"Untick some of More targets, {_MORE}.",
    r"Survival needs an event too.*": "Under “Read as”, choose the event that ends the time.",
    r"Say which one is the event, as in ('.*'), or in Python.*": (
        r"Under “Read as”, choose which one is the event, as in \1."
    ),
    r"(takes no bins, which would make it classes\.)": r"\1 Choose one way under “Read as”.",
    r", so outcome cannot be '(\w+)'": r", so it cannot be Read as \1",
    r"ahead needs to know what is later: name the time\.": (
        "To look ahead, give a column the role “time” {columns}."
    ),
    r"so it takes no ahead\.": "so choose another way under “Read as”.",
    r"Leave scale at 'auto'": f"Set Scaling, {_MORE}, to “automatic”",
    r"geometry='\w+' takes solver .*": (
        f"These Cells work only with the Optimiser L-BFGS or conjugate gradients, and with "
        f"Compactness as in K-means. All three are {_MORE}."
    ),
    r"X has (negative values|no column of text or of counts).*": (
        f"These Cells need features that are texts or counts. Set Cells, {_MORE}, to “automatic”."
    ),
    r"Sparse input needs geometry=.*": f"Texts need Cells, {_MORE}, set to “automatic”.",
    r"(needs numeric features, not documents\.)": r"\1 Choose another Algorithm.",
    r"Convert it to numbers \(as_numbers.*": "Have it read as numbers, or leave it out, {columns}.",
    r"set geographic='planar'": "give them the role “feature” {columns}",
    r"with day_first=True": "with Dates set to “day first”",
    r"with day_first=False": "with Dates set to “month first”",
    r"header=(\d+) is past": r"Header row \1 is past",
    r"To read a hidden one, name it": "To read a hidden one, type its name under “Sheet or layer”",
    r"Every sample_weight": "Every row's weight",
    r"^sample_weight": "The column of weights",
    r"Every row of X is empty": "The features are empty in every row",
    r"^X has": "The features have",
    r"^y has": "The target has",
    r"^Y has": "The paired columns have",
}


def for_page(error: Exception | str, columns: str = "in your table") -> str:
    """Return an error's message with the control to use. `columns` says where roles are set."""
    message = str(error)
    for pattern, words in _REWORDINGS.items():
        message = re.sub(pattern, words.format(columns=columns), message)
    return message
