"""A board says which languages it has."""

from dataclasses import replace
from importlib import metadata

from kerneljudge.contest import judging, queue
from kerneljudge.contest.tables.queue import Job
from kerneljudge.judge.builder.toolchain import find_toolchain
from kerneljudge.judge.device import find_device
from kerneljudge.judge.platforms.cpu import cpu_device
from kerneljudge.web.app import create_pages
from kerneljudge.worker.settings import WorkerSettings
from kerneljudge.worker.slot import WorkerSlot, register
from tests.builder.samples import H100
from tests.contest.world import GPU, one_world, sqlite_site
from tests.web.reader import Reader, text_of

__all__ = ["one_world", "sqlite_site"]


def test_a_runner_reports_what_its_machine_has_unless_it_runs_jobs_in_an_image(one_world):
    def reported(**settings):
        (slot,) = register(one_world.site, [WorkerSlot(device=cpu_device(), board="cpu")], WorkerSettings(**settings))
        return next(board["languages"] for board in one_world.anonymous.get("/boards") if board["name"] == slot.board)

    assert reported()["PyTorch"] == metadata.version("torch")
    assert reported(docker_image="kerneljudge-worker") == {}


def test_a_gpu_has_the_toolkits_cuda_and_the_emulator_its_own(tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/cuda_runtime_api.h").write_text("#define CUDART_VERSION  12080\n")
    toolchain = replace(find_toolchain(), cuda=tmp_path)
    gpu, emulated, cpu = (
        dict(toolchain.languages_on(each.platform)) for each in (H100, find_device("emulated"), cpu_device())
    )
    assert [each.get("CUDA") for each in (gpu, emulated, cpu)] == ["12.8", "(emulated)", None]
    assert (emulated["Triton"], cpu.get("Triton")) == (metadata.version("triton"), None)


def test_pages_show_the_versions_and_only_the_starters_that_can_run(one_world):
    reader = Reader(create_pages(one_world.site))
    assert "tilelang_kernel.py" in reader.get("/problems/tanh").text
    with one_world.site.writing() as db:
        for board in queue.boards(db):
            own = (("Triton", "3.6.0"), ("Helion", "1.4.0")) if board.name == GPU else (("PyTorch", "2.11.0"),)
            queue.register_board(db, board.name, replace(board.device, languages=own))
    assert "Triton 3.6.0 · Helion 1.4.0" in text_of(reader.get("/status"))
    page = reader.get("/problems/tanh").text
    offered = [name for name in ("triton", "helion", "tilelang", "cutlass") if f'data-name="{name}_kernel' in page]
    assert offered == ["triton", "helion"]


def test_a_job_tells_the_judge_whose_submission_it_is(one_world):
    for caller in one_world.users("ada", "bob"):
        caller.submit()
    with one_world.site.reading() as db:
        jobs = [job for job in db.query(Job) if job.submission_id]
        entrants = {judging.load_materials(db, job).submission.entrant for job in jobs}
    assert len(entrants) == 2
