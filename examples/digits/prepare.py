"""Writes digits.csv: scikit-learn's 1,797 images of digits, as their 16 principal components."""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

rows = PCA(16, svd_solver="full").fit_transform(load_digits().data)
np.savetxt(Path(__file__).with_name("digits.csv"), rows, fmt="%.6f", delimiter=",")
