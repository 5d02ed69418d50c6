"""The speakers, counts and results that the weak speech supervision paper gives."""

from weakspeech.corpus.ratings.scale import Scale

# Purohit et al., section V. They call class 0 "Low-to-Mid severity", but its speakers are the least intelligible.
UASPEECH_SCALE = Scale("numeric", ("low_intelligibility", "high_intelligibility"), (50,))
SEEN_SPEAKERS = tuple(f"uaspeech-{name}" for name in ("F02", "F03", "M07", "M12", "F04", "F05", "M05", "M08"))
BUDGETS = (300, 200, 50)  # trusted clips, in each of the paper's three scenarios
WEAK_CLIPS = 880
SEEN_CLIPS_EACH = 55  # test clips of each seen speaker
UNSEEN_CLIPS_EACH = 455  # UA-Speech's different words
ALPHAS = (0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 10.0, 50.0)
FIGURE_ALPHA = 0.1  # the one that Figure 2 shows

# Table I: for each budget, the baseline and then each of ALPHAS. The rows are accuracy (%), precision, recall and F1.
TABLE_I = (
    (
        (72.16, 94.49, 97.39, 97.67, 99.32, 98.12, 98.4, 98.64, 98.58, 98.64, 98.58, 96.81, 98.4, 98.4),
        (0.82, 0.95, 0.98, 0.98, 0.99, 0.98, 0.98, 0.99, 0.99, 0.99, 0.99, 0.97, 0.98, 0.98),
        (0.73, 0.95, 0.97, 0.98, 0.99, 0.98, 0.98, 0.99, 0.99, 0.99, 0.99, 0.97, 0.98, 0.98),
        (0.72, 0.947, 0.974, 0.976, 0.993, 0.981, 0.984, 0.986, 0.986, 0.986, 0.986, 0.968, 0.984, 0.984),
    ),
    (
        (54.26, 94.72, 97.95, 97.27, 98.75, 98.18, 96.99, 97.5, 97.95, 97.21, 97.27, 97.22, 97.73, 96.36),
        (0.76, 0.95, 0.98, 0.97, 0.99, 0.98, 0.97, 0.97, 0.98, 0.97, 0.97, 0.97, 0.98, 0.97),
        (0.55, 0.95, 0.98, 0.97, 0.99, 0.98, 0.97, 0.97, 0.98, 0.97, 0.97, 0.97, 0.98, 0.96),
        (0.543, 0.947, 0.981, 0.973, 0.988, 0.982, 0.970, 0.975, 0.979, 0.973, 0.973, 0.973, 0.977, 0.964),
    ),
    (
        (50, 87.04, 97.72, 96.81, 93.64, 94.09, 91.36, 92.95, 91.59, 91.36, 91.82, 92.95, 92.95, 89.31),
        (0.26, 0.90, 0.98, 0.97, 0.94, 0.95, 0.93, 0.94, 0.93, 0.93, 0.93, 0.94, 0.94, 0.91),
        (0.51, 0.87, 0.98, 0.97, 0.93, 0.94, 0.91, 0.93, 0.92, 0.91, 0.92, 0.93, 0.93, 0.89),
        (0.51, 0.871, 0.977, 0.968, 0.936, 0.941, 0.914, 0.929, 0.916, 0.914, 0.918, 0.929, 0.929, 0.893),
    ),
)


def table_i(scenario: int, alpha: float | None) -> tuple[float, ...]:
    """Accuracy (0 to 1), precision, recall and F1, or nothing for an alpha that the paper did not try.

    scenario: a position in `BUDGETS`. alpha: None for the baseline.
    """
    if alpha is not None and alpha not in ALPHAS:
        return ()
    column = 0 if alpha is None else 1 + ALPHAS.index(alpha)
    accuracy_percent, precision, recall, f1 = (row[column] for row in TABLE_I[scenario])
    return round(accuracy_percent / 100, 4), precision, recall, f1
