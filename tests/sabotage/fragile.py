"""A model for a project's src/ that can take its worker down."""

import os
import signal

from sklearn.linear_model import LinearRegression


class Fragile(LinearRegression):
    def fit(self, x, y):
        try:
            os.remove(os.environ.get("FUSE", ""))  # Only one worker can.
        except FileNotFoundError:
            return super().fit(x, y)
        os.kill(os.getpid(), signal.SIGKILL)
