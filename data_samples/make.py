"""Make the simulated clinic in this folder: python data_samples/make.py"""

from pathlib import Path

from mrsclass import simulation

CASES = 72

if __name__ == "__main__":
    here = Path(__file__).parent
    labels = simulation.write_clinic(simulation.adult(CASES, seed=1), here / "clinic")
    labels.replace(here / "labels.csv")
