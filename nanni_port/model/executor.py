"""Run the jobs of any number of fits: here, on this machine's GPUs, or on a cluster."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from nanni_port.engine.devices import check_fits, resolve_device
from nanni_port.model.cluster import local_gpus, run_on_workers
from nanni_port.model.cost import Cost, Workload
from nanni_port.model.jobs import Job, Outcome
from nanni_port.model.members import Member
from nanni_port.progress import quiet, stage
from nanni_port.store.stages import Store

_BYTES_PER_FEATURE = 16  # of each sample, at the peak of a job


@dataclass(frozen=True)
class Worker:
    """Runs jobs by their number. A cluster sends it to each machine once, with the images."""

    jobs: Sequence[Job]
    store: Store

    def __call__(self, number: int, device: str) -> Outcome:
        job = self.jobs[number]
        for other in self.jobs:
            if other.data is not job.data:
                other.data.forget()
        return job.run(self.store, resolve_device(device))


def execute(
    jobs: Sequence[Job],
    store: Store,
    device: str,
    scheduler: str | None = None,
    in_process: bool = False,
) -> dict[Job, Outcome]:
    """The outcome of every job, from the ``store`` or else by running it.

    Several GPUs get a worker process each, unless the jobs must run ``in_process``: a script with
    no ``if __name__ == "__main__"`` cannot start any.
    """
    outcomes = {job: Outcome(*saved) for job in jobs if (saved := store.load_job(job.key))}
    waiting = [job for job in jobs if job not in outcomes]
    worker, where = (
        Worker(waiting, store),
        waiting and not in_process and (scheduler or local_gpus(device)),
    )
    with stage("Jobs", len(waiting)) as advance:
        for number, outcome in (
            run_on_workers(worker, list(map(str, waiting)), device, where)
            if where
            else ((number, worker(number, device)) for number in range(len(waiting)))
        ):
            outcomes[waiting[number]] = outcome
            store.keep_job(waiting[number].key, outcome)
            store.tidy({key for job in waiting if job not in outcomes for key in job.stage_keys})
            advance(1)
    return {job: outcomes[job] for job in jobs}


def check_members(members: Iterable[Member], workload: Workload) -> None:
    """Try one batch through every network, so that none fails after others have trained."""
    members, samples = list(dict.fromkeys(members)), workload.train + workload.test
    with quiet():
        for trial in dict.fromkeys(member.trial for member in members):
            trial.check(workload)
        for member in members:
            width = member.width(workload) + workload.classes
            what = f"{member}'s {width:,} features and scores of {samples:,} samples"
            check_fits(what, _BYTES_PER_FEATURE * width * samples, resolve_device("cpu"))


def costs_of(members: Iterable[Member], workload: Workload) -> Iterator[Cost]:
    """The cost of each, as it is known. Members that differ only in k or input are timed once."""
    of_trial: dict[Member, Cost] = {}
    for trial in (member.trial for member in members):
        if trial not in of_trial:
            with quiet():
                of_trial[trial] = trial.cost(workload)
        yield of_trial[trial]
        if of_trial[trial].is_shared:
            of_trial[trial] = Cost(0.0)
