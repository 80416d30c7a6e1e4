"""How many points are measured at a time."""

_VALUES_A_RUN = 1 << 20
FEWEST_POINTS_A_RUN, _MOST_POINTS_A_RUN = 25, 200
MOST_RANKED_VALUES = 1 << 23  # a ranked run is held whole


def run_length(rows: int, is_ranked: bool) -> int:
    length = min(max(_VALUES_A_RUN // rows, FEWEST_POINTS_A_RUN), _MOST_POINTS_A_RUN)
    return min(length, max(1, MOST_RANKED_VALUES // rows)) if is_ranked else length
