"""How often a model's sets hold the truth, and what it turns away. All cohorts are simulated.

Run with ``python -m benchmarks.model_trust [--models N] [--cases N] [--only TEXT]``.
"""

import argparse
import csv
from dataclasses import replace
from itertools import product

import numpy as np

import mrsclass as mc
from benchmarks.harness import CORPUS
from mrsclass import batch, simulation

POPULATIONS = {"adult": (simulation.adult, 211), "paediatric": (simulation.paediatric, 90)}
NORMAL_BRAINS, NONSENSE = 200, 40


def at_field(scans, tesla):
    """The FIDs of `scans`, made again at 3 T if need be, with lines 1.4 times as wide in Hz."""
    if tesla == 1.5:
        return [scan.fid for scan in scans]
    fids = []
    for seed, scan in enumerate(scans):
        truth, faults = scan.truth, scan.truth.distortions
        tissue = {name: truth.concentrations[name] for name in simulation.draw_profile("normal")}
        setup = replace(
            truth.acquisition, frequency_mhz=(123.2, 127.7)[seed % 2], points=1024, width_hz=2000
        )
        widths = {name: 1.4 * getattr(faults, name) for name in ("lorentzian_hz", "gaussian_hz")}
        fids.append(simulation.make_scan(tissue, setup, replace(faults, **widths), seed=seed))
    return fids


def cohort(fids, kind, labels=None):
    if kind == "spectra":
        return replace(batch.spectra_cohort(mc.process(fids)), labels=labels)
    return replace(batch.profiles_cohort(mc.quantify(fids), metabolites="all"), labels=labels)


def labelled(scans, tesla, kind):
    return cohort(at_field(scans, tesla), kind, [scan.label for scan in scans])


def corpus_fids():
    """Every readable real scan but the tumour-like one, at TE 30 ms if its file gives none."""
    index = CORPUS / "scans" / "index.tsv"
    rows = csv.DictReader(index.read_text().splitlines(), delimiter="\t") if index.exists() else []
    return [
        mc.read(index.parent / row["path"], te_ms=None if row["te_ms"] else 30)
        for row in rows
        if row["subject"] != "tumour-like" and not row["expected"].startswith("refuse")
    ]


def strangers(fresh, tesla, kind):
    """Cohorts for which a tumour model must give no ok answer."""
    random = np.random.default_rng(0)
    tumours = at_field(simulation.adult(NONSENSE, seed=99), tesla)
    noise = [replace(fid, data=random.normal(size=(fid.points, 2)) @ [1, 1j]) for fid in tumours]
    mirrored = [replace(fid, data=fid.data.conj()) for fid in tumours]
    groups = {
        "normal": labelled(simulation.normal(NORMAL_BRAINS), tesla, kind),
        "noise": cohort(noise, kind),
        "mirrored": cohort(mirrored, kind),
        "inverted": replace(fresh, X=-fresh.X),
    }
    if fids := corpus_fids():
        groups["corpus"] = real = cohort(fids, kind)
        # With these set to the model's own, only quality and the guards can turn a scan away.
        groups["corpus, field and TE hidden"] = replace(
            real, frequency_mhz=fresh.frequency_mhz[0], te_ms=30, units=""
        )
    return groups


def share(answers, status):
    return np.mean([answer.status == status for answer in answers])


def measure(population, tesla, kind, models, cases):
    """One row of each table: means over `models` models, each trained on a cohort of its own."""
    make, size = POPULATIONS[population]
    fresh = labelled(make(cases, seed=1000), tesla, kind)
    others = strangers(fresh, tesla, kind)
    coverage, unsuitable, answered, right, errors = [], [], [], [], []
    wrongly_ok = dict.fromkeys(others, 0)
    for seed in range(models):
        model = mc.train(labelled(make(size, seed=seed), tesla, kind), seed=seed)
        answers = model.predict(fresh)
        pairs = list(zip(fresh.labels, answers, strict=True))
        held = np.array([label in answer.plausible for label, answer in pairs])
        coverage.append([held[fresh.labels == name].mean() for name in model.classes])
        unsuitable.append(share(answers, "unsuitable"))
        answered.append(share(answers, "ok"))
        right += [label == answer.prediction for label, answer in pairs if answer.prediction]
        errors.append(calibration_error(pairs))
        for name, group in others.items():
            wrongly_ok[name] += sum(answer.status == "ok" for answer in model.predict(group))
    means = zip(model.classes, np.mean(coverage, axis=0), strict=True)
    return {
        "Set holds the truth": ", ".join(f"{name} {value:.0%}" for name, value in means),
        "Unsuitable (worst model)": f"{np.mean(unsuitable):.1%} ({max(unsuitable):.1%})",
        "Ok": f"{np.mean(answered):.0%}",
        "Right if ok": f"{np.mean(right):.0%}",
        "Calibration error": f"{np.mean(errors):.3f}",
    }, {name: f"{count}/{models * len(others[name])}" for name, count in wrongly_ok.items()}


def calibration_error(pairs):
    """The mean gap between probability and frequency, over ten bins of all classes together."""
    shares, hits = np.array(
        [(p, name == label) for label, a in pairs for name, p in a.probabilities.items() if p >= 0]
    ).T
    return np.abs(np.bincount((shares * 10).astype(int), shares - hits)).sum() / len(shares)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=5)
    parser.add_argument("--cases", type=int, default=600)
    parser.add_argument("--only", default="", help="run the rows whose name holds this text")
    options = parser.parse_args()
    rows = {}
    for kind, population, tesla in product(("spectra", "profiles"), POPULATIONS, (1.5, 3)):
        if options.only in (name := f"{population} {kind}, {tesla} T"):
            rows[name] = measure(population, tesla, kind, options.models, options.cases)
    for part, title in enumerate(("Fresh simulated tumours", "Ok answers that should not be")):
        headers = ["Simulated training set", *next(iter(rows.values()))[part]]
        print(f"\n{title}\n\n| {' | '.join(headers)} |\n|{'---|' * len(headers)}")
        for name, tables in rows.items():
            print(f"| {name} | {' | '.join(tables[part].values())} |")


if __name__ == "__main__":
    main()
