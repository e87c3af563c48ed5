"""Learn features of images, and draw new ones.

    python examples/images.py IMAGES.npy PICTURE.png

IMAGES.npy holds grey images as (images, height, width), on any scale.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import crbm
from crbm import plot

if len(sys.argv) != 3:
    sys.exit(__doc__)
images_path, picture_path = sys.argv[1:]
images = np.load(images_path)
pixels = images.reshape(len(images), -1) > images.max() / 2
is_test = np.arange(len(pixels)) % 10 == 0

rbm = crbm.RBM(256, random_state=0).fit(pixels[~is_test])
print(f"Log-likelihood of held-out images: {rbm.score(pixels[is_test]):.2f} nats")

figure, axes = plt.subplots(1, 3, figsize=(12, 4.3), layout="constrained")
shape = images.shape[1:]
plot.samples(pixels[is_test], 36, shape=shape, ax=axes[0]).set_title("data")
plot.filters(rbm, 36, shape=shape, ax=axes[1]).set_title("weights of hidden units")
plot.samples(rbm, 36, shape=shape, ax=axes[2]).set_title("samples")
figure.savefig(picture_path)
