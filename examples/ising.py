"""Learn a two-dimensional Ising model from its configurations, and compare with its exact energy.

    python examples/ising.py TEMPERATURE [SPINS.npy]

SPINS.npy holds ±1 as (configurations, side, side), from a periodic square lattice with coupling 1.
Without it, configurations of a 4 × 4 lattice are drawn exactly.
"""

import itertools
import sys

import numpy as np

import crbm


def energy(spins):
    return -(spins * (np.roll(spins, 1, axis=1) + np.roll(spins, 1, axis=2))).sum(axis=(1, 2))


def draw_exactly(n, side, temperature):
    states = np.array(list(itertools.product((-1, 1), repeat=side * side))).reshape(-1, side, side)
    weights = np.exp((energy(states).min() - energy(states)) / temperature)
    return np.random.default_rng(0).choice(states, n, p=weights / weights.sum())


if len(sys.argv) < 2:
    sys.exit(__doc__)
temperature = float(sys.argv[1])
spins = np.load(sys.argv[2]) if len(sys.argv) > 2 else draw_exactly(50_000, 4, temperature)
rows = spins.reshape(len(spins), -1)
rbm = crbm.RBM(2 * rows.shape[1], hidden="spin", random_state=0).fit(rows)

# A perfect model has F(v) = E(v) / T + a constant.
exact, learnt = energy(spins), rbm.free_energy(rows)
print(f"Correlation of the model's free energy with the exact energy: {np.corrcoef(exact, learnt)[0, 1]:.4f}")
print(f"Temperature from their slope: {1 / np.polyfit(exact, learnt, 1)[0]:.3f}, against {temperature}")

drawn = rbm.sample(10_000).reshape(-1, *spins.shape[1:])
for name, each in (("data", spins), ("samples", drawn)):
    energy_per_spin, magnetisation = energy(each).mean() / rows.shape[1], abs(each.mean(axis=(1, 2))).mean()
    print(f"{name:8} energy per spin {energy_per_spin:.3f}, |magnetisation| {magnetisation:.3f}")
