"""Trials that are waiting, handed out costliest first in batches of about one duration."""

import heapq
import itertools
from collections import deque
from dataclasses import replace

from gmmsim.engine.batch import Batch, Job

_LARGEST_BATCH = 20_000


class Backlog:
    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Job]] = []
        self._alone: deque[Job] = deque()
        self._order = itertools.count()
        self._cost = 0.0
        self._seconds_a_trial: dict[str, float] = {}
        self._seconds_a_cost: float | None = None
        self._batch_limit = 1

    def __bool__(self) -> bool:
        return bool(self._heap or self._alone)

    def add(self, job: Job) -> None:
        if len(job.trials) == 0:
            return
        if job.crashes:
            self._alone.append(job)
        else:
            heapq.heappush(self._heap, (-job.cost, next(self._order), job))
            self._cost += job.cost * len(job.trials)

    def pull_forward(self, count: int) -> set[str]:
        """Put a few trials from across the whole sweep first, and return their ids."""
        jobs = [job for _, _, job in sorted(self._heap, reverse=True)]
        self._heap, self._cost, ids = [], 0.0, set()
        for turn in range(count if jobs else 0):
            index = turn * len(jobs) // count
            job = jobs[index]
            if len(job.trials):
                # Not the first of each cell, since trials of one number share their randomness.
                at = min(turn % 2, len(job.trials) - 1)
                ids.add(job.cell.trial_id(job.trials[at]))
                self._alone.append(replace(job, trials=job.trials[at : at + 1]))
                self.add(replace(job, trials=job.trials[:at]))
                jobs[index] = replace(job, trials=job.trials[at + 1 :])
        for job in reversed(jobs):
            self.add(job)
        return ids

    def learn(self, job: Job, trials: int, seconds: float) -> None:
        """Take note that so many of a job's trials ran in so long."""
        each = self._seconds_a_trial[job.cell.id] = max(seconds / trials, 1e-5)
        earlier = self._seconds_a_cost or each / job.cost
        self._seconds_a_cost = (earlier * each / job.cost) ** 0.5
        self._batch_limit = min(max(self._batch_limit, 8 * trials), _LARGEST_BATCH)

    def take(self, seconds: float, slots: int) -> Batch:
        """A batch of about `seconds`; shorter near the end, so that every slot ends together."""
        if self._alone:
            # Suspects run apart, so that they take no other trial down with them again.
            job = self._alone.popleft()
            return Batch((job,), self._seconds(job) * len(job.trials))
        left = self._cost * (self._seconds_a_cost or 0.0)
        room = min(seconds, max(left / (2 * slots), seconds / 10))
        jobs: list[Job] = []
        expected, size = 0.0, 0
        while self._heap and size < self._batch_limit:
            job = self._heap[0][2]
            fitting = int((room - expected) / self._seconds(job))
            if jobs and fitting < 1:
                break
            count = min(max(fitting, 1), len(job.trials), self._batch_limit - size)
            jobs.append(replace(job, trials=job.trials[:count]))
            if count == len(job.trials):
                heapq.heappop(self._heap)
            else:
                self._heap[0] = (*self._heap[0][:2], replace(job, trials=job.trials[count:]))
            self._cost -= job.cost * count
            expected, size = expected + count * self._seconds(job), size + count
        return Batch(tuple(jobs), expected)

    def _seconds(self, job: Job) -> float:
        guess = job.cost * self._seconds_a_cost if self._seconds_a_cost else 1.0
        return self._seconds_a_trial.get(job.cell.id, max(guess, 1e-5))
