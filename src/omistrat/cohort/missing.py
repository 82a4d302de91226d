"""The spellings of a missing value, in lower case."""

MISSING = frozenset({
    "", "na", "nan", "n/a", "n.a.", "#n/a", "#na", "<na>", "null", ".", "--", "'--", "\\n",
    "not reported", "not available", "not applicable", "[not available]", "[not applicable]",
    "[not evaluated]", "[unknown]", "[discrepancy]", "[pending]",
})  # fmt: skip

# Among words these can be a category of their own: a treatment of "none", a receptor of "-".
MISSING_NUMBER = MISSING | {"-", "–", "—", "?", "none", "missing", "unknown", "nd", "n.d."}
# What a spreadsheet leaves where a formula fails.
MISSING_NUMBER |= {"#div/0!", "#value!", "#num!", "#ref!"}

# What stands for the time or the date of a death that has not happened.
NO_TIME = MISSING_NUMBER | {"alive", "living", "still alive", "not dead", "censored", "nat"}
