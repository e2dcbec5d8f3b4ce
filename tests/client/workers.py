import threading
from contextlib import contextmanager

from kerneljudge.contest import judging
from kerneljudge.contest.queue import JobKind
from tests.contest.world import WRONG, accepted


@contextmanager
def working(step):
    """Calls `step` again and again on a thread, in place of a worker."""
    stopping = threading.Event()

    def work():
        while not stopping.wait(0.02):
            step()

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def by_their_source(world):
    """A source that says `right` is twice as fast as the reference, and one that says `never` stays queued."""

    def step():
        for job in (*world.open_jobs(JobKind.EVALUATION), *world.open_jobs(JobKind.JUDGE)):
            with world.site.reading() as db:
                source = judging.load_materials(db, job).submission.content
            if b"never" not in source:
                world.finish(job.id, accepted(50) if b"right" in source else WRONG)

    return working(step)
