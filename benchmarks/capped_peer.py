"""Runs scikit-learn in another process, which can be ended in the middle of a slow fit."""

import math
import multiprocessing
import signal
import time
import warnings

from sklearn import linear_model

GRACE = 0.05  # Compiled solvers ignore the alarm. After this much more, their process is ended.


class TooSlow(BaseException):
    """It is no Exception, so that scikit-learn's fallbacks do not catch it."""


def _interrupt(*_):
    raise TooSlow


def _serve(connection, X):
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, _interrupt)
    linear_model.LogisticRegression().fit([[0], [1]], [0, 1])  # The first fit starts thread pools.
    connection.send("ready")
    while True:
        estimator, options, y, value, limit = connection.recv()
        model, outcome = getattr(linear_model, estimator)(**options), None
        start = time.perf_counter()
        try:
            try:
                signal.setitimer(signal.ITIMER_REAL, limit)
                model.fit(X, y)
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
        except TooSlow:
            connection.send(math.inf)
            continue
        except (ValueError, TypeError):  # It gave up, or its solver refuses this storage.
            outcome = math.nan
        connection.send(time.perf_counter() - start)
        try:
            connection.send(outcome or value(model, X, y))
        except ValueError:  # Its predictions are not finite.
            connection.send(math.nan)


class CappedPeer:
    def __init__(self, X):
        self._X, self._process = X, None

    def fit(self, estimator, options, y, value, limit):
        """Returns the seconds, infinite if over the limit, and `value` of the model or NaN."""
        if self._process is None:
            self._start()
        self._connection.send((estimator, options, y, value, limit))
        if not self._connection.poll(limit + GRACE):
            self.close()
            return math.inf, math.nan
        seconds = self._connection.recv()
        return seconds, math.nan if seconds == math.inf else self._connection.recv()

    def close(self):
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._process = None

    def _start(self):
        context = multiprocessing.get_context("forkserver")  # OpenMP hangs after a plain fork.
        context.set_forkserver_preload(["sklearn.linear_model", "pandas", "pytest"])
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, self._X), daemon=True)
        self._process.start()
        theirs.close()
        self._connection.recv()
