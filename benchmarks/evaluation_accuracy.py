"""How honest the winner's corrected score is: ``python -m benchmarks.evaluation_accuracy``.

A hundred recipes compete on small simulated tables. The truth is the winner's balanced accuracy
on 2,000 new cases, which on noise is one half.
"""

import numpy as np

import mrsclass as mc

TRIALS = 60
GRID = {
    "features": ["all", "snv", *(f"pca(components={count})" for count in (2, 4, 8))],
    "samplers": ["none", "undersample"],
    "classifiers": ["lda", "dlda", "qda", "nb", "svm"]
    + [f"knn(n_neighbors={count})" for count in (1, 3, 5, 7, 9)],
}


def cohort(random: np.random.Generator, sizes: tuple[int, int], shift: float) -> mc.Cohort:
    """Twenty normal features, of which five differ between the classes by `shift`."""
    labels = np.repeat(["a", "b"], sizes)
    X = random.normal(size=(len(labels), 20))
    X[labels == "b", :5] += shift
    return mc.Cohort(X, labels, simulated=True)


def main() -> None:
    """Print a Markdown table."""
    print("| Simulated data | Truth | Uncorrected | Corrected | Interval covers the truth |")
    print("|---|---|---|---|---|")
    for name, shift in (("Pure noise", 0.0), ("A weak signal", 0.6)):
        random, rows = np.random.default_rng(0), []
        for trial in range(TRIALS):
            train, test = cohort(random, (40, 20), shift), cohort(random, (1000, 1000), shift)
            best = mc.evaluate(train, folds=5, seed=trial, **GRID).best.iloc[0]
            parts = dict(zip(GRID, best["recipe"].split(" | "), strict=True))
            truth = mc.evaluate(train, test=test, folds=2, **parts).best["test_bar"][0]
            rows.append([truth, best.cv_bar, best.bar, best.bar_low <= truth <= best.bar_high])
        means, errors = np.mean(rows, axis=0), np.std(rows, axis=0) / np.sqrt(TRIALS)
        cells = [
            f"{mean:.3f} ± {error:.3f}" for mean, error in zip(means[:3], errors, strict=False)
        ]
        print(f"| {name} | {' | '.join(cells)} | {means[3]:.0%} |", flush=True)


if __name__ == "__main__":
    main()
