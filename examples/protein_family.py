"""Predict a family's contacts, rank mutations of its first sequence, and design new members.

    python examples/protein_family.py FAMILY.fasta PICTURE.png

The penalty suits a family of thousands of sequences. With a few hundred, leave `l1` out.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import crbm
from crbm import plot
from crbm.sequences import contact_scores, mutation_effects, read_alignment

if len(sys.argv) != 3:
    sys.exit(__doc__)
alignment_path, picture_path = sys.argv[1:]
names, sequences = read_alignment(alignment_path)
rbm = crbm.RBM(100, hidden="drelu", l1=0.25, random_state=0).fit(sequences)

[wild_type] = rbm.impute(sequences[:1])  # in case it has an X
effects, letters = mutation_effects(rbm, wild_type), rbm.categories_[0]
conserved = np.argsort(effects.mean(axis=1))[:3].tolist()
print(f"The sites of {names[0]} that mutations harm most, and the least harmful at each:")
for site in conserved:
    substitutes = [code for code, letter in enumerate(letters) if letter not in (wild_type[site], "-")]
    best = max(substitutes, key=effects[site].item)
    print(f"  {wild_type[site]}{site}{letters[best]}  {effects[site, best]:+.1f} nats")

print("New sequences that keep those sites:")
print(*rbm.sample(5, given={site: wild_type[site] for site in conserved}), sep="\n")

figure, axes = plt.subplot_mosaic("AB;CC", figsize=(10, 7.5), height_ratios=(2, 1), layout="constrained")
plot.contacts(contact_scores(rbm, sequences), ax=axes["A"])
plot.projection(rbm, sequences, ax=axes["B"])
plot.logo(rbm, np.linalg.norm(rbm.components_, axis=1).argmax(), ax=axes["C"])
figure.savefig(picture_path)
