"""What the page and its charts call the entries of report.json."""

from edge_auth.members.lockout import ALARM_AT, FIRST_BLOCK_AT

MEASURES = {
    "float": "Float network, cosine",
    "cosine": "int8 outputs, cosine",
    "euclidean": "int8 outputs, Euclidean",
    "normalised": "int8 outputs, normalised Euclidean",
    "bits": "Bits, Hamming",
}
DISTANCES = {
    "dSP": "dSP: same key, one person",
    "dSN": "dSN: same key, two people",
    "dDP": "dDP: two keys, one person",
    "dDN": "dDN: two keys, two people",
}
LINKERS = {
    "same_enrolment": "One enrolment under two keys",
    "later_visit": "Enrolment and probe under two keys",
    "control": "Control: one key for all",
}
INVERSIONS = {
    "without_key": "One template, no key",
    "several_without_keys": "Several, no keys",
    "with_key": "One, with its key",
    "several_with_keys": "Several, with keys",
    "own_beat": "Control: the real beat",
}
ONE_BEAT = {
    "average": "The average beat",
    "best_on_the_victims": "Best in hindsight",
    "best_on_others": "Best on other people",
    "until_the_first_block": f"Best {FIRST_BLOCK_AT}: until the first block",
    "until_the_alarm": f"Best {ALARM_AT}: until the alarm",
}
TRIES = {
    "one_impostor": "One impostor",
    "a_new_impostor_each_time": "A new impostor each time",
    "owner": "Control: the owner",
}
