"""Every public feature, through every interface, at a usual size and at ten times that."""

from growth import fits, metrics, uses

FEATURES = fits.FEATURES + uses.FEATURES + metrics.FEATURES
