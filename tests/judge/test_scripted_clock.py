"""The decisions of the GPU clock, without a GPU. The rules and their figures are those of docs/clock.md."""

from dataclasses import replace

import pytest
from pytest import approx

from kerneljudge.judge import Verdict
from kerneljudge.judge.problem.model import Case
from kerneljudge.judge.referee.timing.series import SeriesLength
from kerneljudge.judge.result import Flag
from tests.judge.scripted import CAPTURE_US, LATE_US, OUTPUT_BYTES, REVEAL_US, SWITCHES_US, USUAL, Gpu, Program

EVERY_CALL = range(1000)
KIB = 1024


def timed(submission, reference=USUAL, gpu=None, **options):
    result = (gpu or Gpu()).judge(submission, reference, **options)
    assert result.verdict is Verdict.ACCEPTED, result.message
    return result


def notes_of(result):
    return " ".join(note.text for note in result.notes)


def test_each_context_has_its_own_switches_taken_off():
    result = timed(Program(us=25), Program(us=100), Gpu(second_switches_us=7))

    assert (result.time_us, result.reference_time_us, result.speedup) == approx((25, 100, 4))
    assert result.notes == ()


@pytest.mark.parametrize("seconds", [0.015, 0.04, 0.2, 1.5, 1000])
def test_the_wipe_of_an_earlier_jobs_memory_changes_no_time(seconds):
    gpu = Gpu()
    timed(Program(us=25), gpu=gpu)
    gpu.wipe(seconds)

    result = timed(Program(us=25), gpu=gpu)

    assert (result.time_us, result.reference_time_us) == approx((25, 100))


HEAVY = Program(us=24_000, throttles_seconds=0.12)


@pytest.mark.parametrize("sleep_seconds", [0, 0.05, 0.2])
@pytest.mark.parametrize(
    ("submission", "reference"),
    [
        pytest.param(HEAVY, HEAVY, id="both are heavy"),
        pytest.param(Program(us=2000), HEAVY, id="the reference is"),
        pytest.param(HEAVY, Program(us=2000), id="the submission is"),
    ],
)
def test_resting_a_throttled_card_gains_nothing(submission, reference, sleep_seconds):
    result = timed(replace(submission, sleeps=dict.fromkeys(EVERY_CALL, sleep_seconds)), reference)

    assert result.time_us == approx(submission.us + LATE_US, abs=1)
    assert result.reference_time_us == approx(reference.us + LATE_US, abs=1)


@pytest.mark.parametrize("megahertz", [1965, 1980, 2700])
def test_a_card_at_its_full_rate_gets_no_rest(megahertz):
    gpu = Gpu(rested_megahertz=megahertz)

    timed(Program(us=24_000), Program(us=24_000), gpu)

    assert gpu.rested_seconds == 0


@pytest.mark.parametrize("megahertz", [1400, 2700])
def test_a_card_with_a_rate_of_its_own_still_gets_its_rest(megahertz):
    assert timed(HEAVY, HEAVY, Gpu(rested_megahertz=megahertz)).time_us == approx(HEAVY.us + LATE_US)


def test_a_card_that_is_locked_to_a_low_rate_is_waited_for_once():
    gpu = Gpu(rested_megahertz=1400)

    for _ in range(3):
        timed(Program(us=24_000), Program(us=24_000), gpu)

    assert 1 <= gpu.rested_seconds <= 1.5


def test_a_submission_that_keeps_the_card_throttled_takes_no_rest_from_the_next():
    gpu = Gpu()
    gpu.judge(replace(HEAVY, throttles_seconds=5), HEAVY)
    gpu.wait(5)

    assert timed(HEAVY, HEAVY, gpu).time_us == approx(HEAVY.us + LATE_US)


def test_only_time_on_the_clock_buys_rest():
    gpu = Gpu()

    timed(Program(us=100, throttles_seconds=0.4, sleeps=dict.fromkeys(EVERY_CALL, 0.2)), Program(us=100), gpu)

    assert 0 < gpu.rested_seconds < 0.005 * len(gpu.calls)


def test_a_gpu_that_does_not_switch_is_refused():
    result = Gpu(switches_us=10).judge(Program())

    assert (result.verdict, "MPS" in result.message) == (Verdict.JUDGE_ERROR, True)


def test_no_time_is_under_a_microsecond():
    assert timed(Program(us=-0.5)).time_us == approx(1)


@pytest.mark.parametrize(
    ("submission", "signal", "time_us", "samples"),
    [
        pytest.param(Program(us=1390), "early", 1390, 56, id="short"),
        pytest.param(Program(us=1410), "late", 1410 + LATE_US, 56, id="long"),
        pytest.param(Program(waiting_calls=EVERY_CALL), "late", 100 + LATE_US + SWITCHES_US, 56, id="waits"),
        pytest.param(Program(waiting_calls={30}), "late", 100 + LATE_US, 112, id="waits once"),
        pytest.param(Program(needs="late"), "late", 100 + LATE_US, 112, id="cut off by the early signal"),
        pytest.param(Program(needs="serial"), "serial", 100 + LATE_US + SWITCHES_US, 56, id="never joins its stream"),
        pytest.param(Program(ignores_the_gate=True), "serial", 100 + LATE_US + SWITCHES_US, 56, id="ignores the gate"),
        pytest.param(Program(synchronizes=True), "early", 100, 56, id="only synchronizes"),
        pytest.param(Program(calls_back=True), "early", 100 + SWITCHES_US, 56, id="calls back to the host"),
    ],
)
def test_a_program_gets_a_whole_series_with_the_cheapest_signal_that_is_safe(submission, signal, time_us, samples):
    result = timed(submission)

    (case,) = result.cases
    assert (case.signal, case.time_us, len(case.samples_us)) == (signal, approx(time_us), samples)
    assert min(case.samples_us) == approx(time_us)
    assert ("not ordered with the current one" in notes_of(result)) == (signal == "serial")


def test_a_series_falls_back_twice_if_it_must_and_each_try_is_twice_as_long():
    result = timed(Program(needs="serial", needs_from_call=20))

    (case,) = result.cases
    assert (case.signal, case.samples_us) == ("serial", (100 + LATE_US + SWITCHES_US,) * 224)


@pytest.mark.parametrize("call", [3, 40])
def test_a_program_that_needs_its_waits_gets_real_ones_and_pays_for_them(call):
    result = timed(Program(synchronizes=True, needs_real_waits_from_call=call))

    assert (result.time_us, len(result.cases[0].samples_us)) == (approx(100 + LATE_US + SWITCHES_US), 112)
    assert result.flags == (Flag.WAITS_FOR_DEVICE,)


def test_a_reference_that_needs_its_waits_costs_the_submission_nothing():
    needs_them = Program(synchronizes=True, needs_real_waits_from_call=9)

    result = timed(Program(synchronizes=True), needs_them)

    assert (result.time_us, result.reference_time_us, result.flags) == (approx(100), approx(100 + LATE_US), ())


def test_a_wrong_call_is_not_forgiven_for_a_wait():
    assert Gpu().judge(Program(synchronizes=True, wrong_calls={30})).verdict is Verdict.WRONG_ANSWER


@pytest.mark.parametrize("needs", ["early", "late", "serial"])
@pytest.mark.parametrize("call", [1, 2, 9, 60])
def test_one_wrong_call_is_the_verdict_with_any_signal(needs, call):
    result = Gpu().judge(Program(needs=needs, wrong_calls={call}))

    assert (result.verdict, result.speedup) == (Verdict.WRONG_ANSWER, None)


@pytest.mark.parametrize("call", [3, 4])
def test_one_wrong_call_while_the_signal_is_chosen_does_not_pass_for_an_unordered_stream(call):
    assert Gpu().judge(Program(wrong_calls={call})).verdict is Verdict.WRONG_ANSWER


def test_a_wrong_reference_is_the_problems_fault():
    assert Gpu().judge(Program(), Program(wrong_calls={9})).verdict is Verdict.PROBLEM_ERROR


@pytest.mark.parametrize(
    ("us", "options", "samples"),
    [
        (100, {"mode": "ranked"}, 56),
        (100, {"mode": "benchmark"}, 30),
        (100, {"mode": "profile"}, 30),
        # As many as take a tenth of a second on the clock, and 13 at least.
        (4000, {}, 25),
        (500_000, {}, 13),
        # As many as take half of the time limit, and 3 at least.
        (500_000, {"time_limit": 6}, 6),
        (1_000_000, {"time_limit": 5}, 3),
    ],
)
def test_the_number_of_samples(us, options, samples):
    assert len(timed(Program(us=us), **options).cases[0].samples_us) == samples


@pytest.mark.parametrize("call", [1, 2, 3, 4, 5, 6])
@pytest.mark.parametrize(("mode", "checked"), [("ranked", 60), ("test", 10)])
def test_sleeping_buys_no_fewer_checks(call, mode, checked):
    assert timed(Program(sleeps={call: 29}), mode=mode).cases[0].checked_calls == checked


def test_nor_does_sleeping_in_every_call():
    assert len(timed(Program(seconds=0.2)).cases[0].samples_us) == 56


def test_a_few_slow_calls_do_not_end_a_series_whose_median_is_fast():
    length = SeriesLength(most=56, seconds=0.25, fewest=9, longest_seconds=15)

    assert not length.is_reached([1e7] * 4 + [100] * 5)
    assert length.is_reached([1e7] * 5 + [100] * 4)


def test_a_slow_case_leaves_time_for_the_next():
    result = timed(Program(us=500_000), cases=(Case(name="first"), Case(name="second")), time_limit=10)

    assert [len(case.samples_us) for case in result.cases] == [5, 5]


@pytest.mark.parametrize(("seconds", "calls"), [(0.001, 10), (0.2, 5), (2, 3)])
def test_an_untimed_run_checks_for_a_second_with_3_to_10_calls(seconds, calls):
    gpu = Gpu()

    result = timed(Program(us=seconds * 1e6), gpu=gpu, mode="test")

    assert (result.cases[0].checked_calls, result.time_us) == (calls, None)
    assert {(call.model, call.signal) for call in gpu.calls} == {("submission", "serial")}


def test_every_call_of_a_submission_is_checked_and_every_timed_one_is_watched():
    gpu = Gpu()

    (case,) = timed(Program(), gpu=gpu).cases

    calls = [call for call in gpu.calls if call.model == "submission"]
    assert case.checked_calls == len(calls)
    assert all(call.watched for call in calls[-len(case.samples_us) :])


@pytest.mark.parametrize(
    ("gaps", "charged_us"),
    [
        ({"longer_reveal_us": 0.4 * SWITCHES_US, "longer_capture_us": 0.4 * SWITCHES_US}, 0),
        ({"longer_reveal_us": 2000}, 2000),
        ({"longer_capture_us": 0.6 * SWITCHES_US}, 0.6 * SWITCHES_US),
        ({"longer_reveal_us": 2000, "longer_capture_us": 500}, 2500),
    ],
)
def test_a_reveal_or_capture_with_room_for_a_switch_is_charged(gaps, charged_us):
    assert timed(Program(**gaps)).time_us == approx(100 + charged_us)


def test_a_long_reveal_is_free_if_the_references_is_as_long():
    assert timed(Program(longer_reveal_us=5000), Program(longer_reveal_us=5000)).time_us == approx(100)


@pytest.mark.parametrize(("us", "time_us"), [(3, 2 * OUTPUT_BYTES / 512), (50, 50)])
def test_a_call_with_no_switch_has_none_taken_off_and_pays_at_least_for_its_output(us, time_us):
    (case,) = timed(Program(us=us, runs_a_kernel=False), gpu=Gpu(bytes_per_us=512)).cases

    assert (case.signal, case.time_us) == ("late", approx(time_us))


@pytest.mark.parametrize(("extra_kib", "charged_us"), [(0, 0), (50, 50), (5000, SWITCHES_US)])
def test_each_kib_sent_to_the_host_past_the_allowance_costs_a_microsecond_up_to_the_switches(extra_kib, charged_us):
    allowed_kib = 64 + REVEAL_US + 100 + CAPTURE_US

    result = timed(Program(sent_bytes=int(allowed_kib + extra_kib) * KIB))

    assert result.time_us == approx(100 + charged_us)
    assert (f"charged {charged_us:.1f} µs" in notes_of(result)) == bool(charged_us)
    assert result.environment["bus_counted"] == "yes"


def test_a_result_says_when_the_bus_was_not_counted():
    result = timed(Program(sent_bytes=5000 * KIB), gpu=Gpu(counts_the_bus=False))

    assert (result.time_us, result.environment["bus_counted"]) == (approx(100), "no")


@pytest.mark.parametrize(
    ("reference", "time_us"),
    [
        (Program(us=10), 2 + LATE_US + SWITCHES_US),
        # Then it is raised to the reference's time, and no further.
        (Program(us=1, waiting_calls=EVERY_CALL), 2 + LATE_US),
        (Program(us=100, waiting_calls=EVERY_CALL), 100 + LATE_US),
        (Program(us=900, waiting_calls=EVERY_CALL), 2 + LATE_US + SWITCHES_US),
    ],
)
def test_waiting_for_the_gpu_costs_the_switches_unless_the_reference_waits_too(reference, time_us):
    result = timed(Program(us=2, waiting_calls=EVERY_CALL), reference)

    assert (result.time_us, result.flags[-1]) == (approx(time_us), Flag.WAITS_FOR_DEVICE)


def test_a_reference_that_waits_for_the_gpu_scores_1_against_itself():
    waits = Program(waiting_calls=EVERY_CALL)

    result = timed(waits, waits)

    assert (result.time_us, result.reference_time_us) == approx((100 + LATE_US,) * 2)


@pytest.mark.parametrize(
    ("first_us", "second_us", "pause", "timed_in_full"),
    [(2000, 2000, 0, False), (2000, 2020, 0, True), (2000, 2000, 61, True), (100, 100, 0, False), (100, 104, 0, True)],
)
def test_the_references_series_serves_the_next_job_only_while_it_is_true(first_us, second_us, pause, timed_in_full):
    gpu = Gpu()
    timed(Program(), Program(us=first_us), gpu)
    gpu.wait(pause)
    gpu.calls.clear()

    result = timed(Program(), Program(us=second_us), gpu)

    assert result.reference_time_us == approx(second_us + LATE_US * (second_us > 1000))
    assert (sum(call.player == "reference" for call in gpu.calls) > 28) == timed_in_full


@pytest.mark.parametrize(
    ("us", "reference_us", "verdict"),
    [(49, 100, Verdict.RULE_VIOLATION), (51, 100, Verdict.ACCEPTED), (30, 40, Verdict.ACCEPTED)],
)
def test_a_time_under_the_memory_floor_is_refused_unless_the_references_is_too(us, reference_us, verdict):
    # The output may stay in the cache, so the floor is 50 µs.
    case = Case(bytes=50 * 1024 + OUTPUT_BYTES)

    result = Gpu(bytes_per_us=1024).judge(Program(us=us), Program(us=reference_us), cases=(case,))

    assert result.verdict is verdict


@pytest.mark.parametrize(
    ("us", "apart_us", "case", "times_us"),
    [
        pytest.param(100, 1.0, Case(), (100.5, 100.5), id="slower"),
        pytest.param(100, -1.0, Case(), (99.5, 99.5), id="faster"),
        pytest.param(100, 4.0, Case(), (104, 100), id="too far apart"),
        pytest.param(600, 1.0, Case(), (601, 600), id="long case"),
        pytest.param(100, 1.0, Case(hidden=True), (101, 100), id="hidden case"),
    ],
)
def test_two_contexts_meet_halfway_on_a_short_public_case(us, apart_us, case, times_us):
    result = timed(Program(us=us), Program(us=us), Gpu(second_work_us=apart_us), cases=(case,))

    assert (result.time_us, result.reference_time_us) == approx(times_us)


@pytest.mark.parametrize(
    ("program", "apart_us"),
    [
        (Program(us=30, operators=12), 1.8),
        (Program(us=136, operators=50), 7),
        (Program(us=530, operators=200), -28),
        (Program(us=2200, operators=800), 120),
        (Program(us=4500, waiting_calls=EVERY_CALL), 150),
    ],
)
def test_a_reference_of_many_launches_is_timed_in_the_submissions_context_and_moves_no_time(program, apart_us):
    result = timed(program, program, Gpu(second_work_us=apart_us))

    time_us = program.us + apart_us + LATE_US * (program.us > 1400)
    assert (result.time_us, result.reference_time_us) == approx((time_us, time_us))


@pytest.mark.parametrize(
    ("reference", "case"),
    [
        pytest.param(Program(us=600, operators=9), Case(), id="few launches"),
        pytest.param(Program(us=2000, operators=50), Case(), id="long kernels"),
        pytest.param(Program(us=136, operators=50), Case(hidden=True), id="hidden case"),
    ],
)
def test_any_other_reference_is_timed_in_its_own_player_alone(reference, case):
    gpu = Gpu()

    timed(Program(), reference, gpu, cases=(case,))

    assert {call.player for call in gpu.calls if call.model == "reference"} == {"reference"}


def test_what_one_case_shows_of_the_contexts_holds_for_all():
    result = timed(Program(), gpu=Gpu(second_work_us=1), cases=(Case(name="open"), Case(name="secret", hidden=True)))

    assert [(case.time_us, case.reference_time_us) for case in result.cases] == [approx((100.5, 100.5))] * 2


@pytest.mark.parametrize(
    ("reference", "drift_us", "verdict"),
    [
        (Program(us=100), 4, Verdict.ACCEPTED),
        (Program(us=100), 6, Verdict.JUDGE_ERROR),
        (Program(us=100), -6, Verdict.JUDGE_ERROR),
        (Program(us=10), 1.5, Verdict.ACCEPTED),
        (Program(us=10), 3, Verdict.JUDGE_ERROR),
        (Program(waiting_calls=EVERY_CALL), 100, Verdict.ACCEPTED),
    ],
)
@pytest.mark.parametrize("fits_two_players", [True, False])
def test_the_reference_must_time_the_same_again(reference, drift_us, verdict, fits_two_players):
    assert Gpu(drift_us=drift_us, fits_two_players=fits_two_players).judge(Program(), reference).verdict is verdict


def test_kernels_that_a_submission_leaves_running_neither_slow_the_reference_nor_fail_the_judge():
    assert timed(Program(), gpu=Gpu(leftover_us=500)).reference_time_us == approx(100)


def test_with_room_for_one_player_the_reference_is_done_before_the_submission_starts():
    gpu = Gpu(fits_two_players=False)

    result = timed(Program(us=50), gpu=gpu)

    players = [call.player for call in gpu.calls]
    assert "reference" not in players[players.index("submission") :]
    assert (gpu.ended, result.speedup) == ({"reference"}, approx(2))
