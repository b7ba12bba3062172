"""A model for a project's src/ that can kill its worker or, with `positive`, the stage."""

import os
import signal

from sklearn.linear_model import LinearRegression


class Fragile(LinearRegression):
    def fit(self, x, y):
        try:
            os.remove(os.environ.get("FUSE", ""))  # Only one worker can.
        except FileNotFoundError:
            return super().fit(x, y)
        os.kill(os.getppid() if self.positive else os.getpid(), signal.SIGKILL)
        return super().fit(x, y)
