"""The reports on GPUs and ports, and the rule for throttling, on planted readings."""
from pathlib import Path

import pytest

import meter_checks
from planted import job, write
from planted_meters import Meter, follow, read
from tools import MS, SECOND, prose, run, stats, table, unpack

BUSY_W, IDLE_W = 500, 100
IDLE, SETTING, POWER_CAP, THERMAL = 0x1, 0x2, 0x4, 0x20


def gpu_job(size, end, kernels, users=None, lag=0):
    """The users share GPU-a and take the kernels in turn; rank 0 reads it."""
    def busy_ns(time):
        return sum(max(min(stop, time) - start, 0) for start, stop in kernels)

    def energy(time):
        return (IDLE_W * time + (BUSY_W - IDLE_W) * busy_ns(time - lag)) // MS + 10**9

    ranks = job(size, end)
    users = users or range(size)
    for i, (start, stop) in enumerate(kernels):
        rank = ranks[users[i % len(users)]]
        rank.uuids[0] = "GPU-a"
        rank.kernel(start, stop)
    follow(ranks[0], "GPU-a", Meter.ENERGY, energy)
    return ranks


def gpus(ranks, *flags):
    return stats(write(ranks) if ranks else "run", "gpu_metrics_sum", *flags)


def having(row, **expected):
    assert {name: row[name] for name in expected} == expected


def test_levels_are_means_and_extremes_and_an_absent_meter_is_empty():
    ranks = gpu_job(1, SECOND, [(0, SECOND)])
    for meter, values in ((Meter.GPU_UTILISATION, (10, 20, 90)), (Meter.SM_CLOCK, (300, 900, 1500)),
                          (Meter.POWER, (100_000, 200_000, 600_500)),
                          (Meter.MEMORY_USED, (5, 1 << 33, 7))):
        read(ranks[0], "GPU-a", meter, zip((100 * MS, 200 * MS, 300 * MS), values))
    having(gpus(ranks)[0], util_pct=40, sm_mhz=900, min_sm_mhz=300, max_sm_mhz=1500, power_w=300.2,
           max_power_w=600.5, max_mem_bytes=1 << 33, mem_util_pct=None, mem_mhz=None,
           max_celsius=None, throttled_ns=None, energy_j=BUSY_W, idle_ns=0, idle_estimate_j=0)
    having(gpus(None, "--from", "150ms")[0], util_pct=55, energy_j=0.85 * BUSY_W)


@pytest.mark.parametrize("lag", [0, 100 * MS])
def test_idle_energy_is_measured_only_in_steps_that_no_rank_had_work_in(lag):
    kernels = [(0, SECOND), (3 * SECOND, 4 * SECOND), (4500 * MS, 5 * SECOND)]
    kernels += [(at, at + 10 * MS) for at in range(5020 * MS, 6 * SECOND, 20 * MS)]
    row, = gpus(gpu_job(2, 6100 * MS, kernels, lag=lag), "--to", "6s")
    # Each of the two long gaps loses the two steps that begin within 150 ms of work.
    having(row, ranks="0-1", energy_ns=6 * SECOND, idle_ns=3010 * MS, idle_measured_ns=2100 * MS,
           idle_measured_j=2.1 * IDLE_W, idle_estimate_j=301)
    assert row["energy_j"] == pytest.approx(3.01 * IDLE_W + 2.99 * BUSY_W, abs=1 + 20 * bool(lag))
    assert gpus(None, "--to", "6s", "--ranks", "1") == [{**row, "ranks": 1}]
    text = prose("gtstats", "-r", "gpu_metrics_sum", "--to", "6s", "run")
    assert "kJ. By an estimate, 300 J of that (17%) was spent idle; 210 J was measured" in text


@pytest.mark.parametrize("start_up, estimate", [(500 * MS, None), (2 * SECOND, IDLE_W)])
def test_short_gaps_get_an_estimate_only_from_a_long_one_elsewhere(start_up, estimate):
    end = start_up + 2 * SECOND
    ranks = gpu_job(1, end, [(at, at + 5 * MS) for at in range(start_up, end, 10 * MS)])
    window = ("--from", f"{start_up}ns")
    having(gpus(ranks, *window)[0], energy_j=BUSY_W + IDLE_W, idle_ns=SECOND, idle_measured_ns=0,
           idle_measured_j=None, idle_estimate_j=estimate)
    text = prose("gtstats", "-r", "gpu_metrics_sum", *window, "run")
    assert ("(50% of the time) are too short" in text) == (estimate is None)


def test_unknown_time_is_not_idle_and_time_without_capture_is_left_out():
    ranks = gpu_job(1, 4 * SECOND, [(0, SECOND), (3900 * MS, 4 * SECOND)])
    ranks[0].holes.append((SECOND, 2 * SECOND, 1))
    ranks[0].capture_gaps.append((2 * SECOND, 3 * SECOND))
    having(gpus(ranks)[0], energy_ns=3 * SECOND, energy_j=1.1 * BUSY_W + 1.9 * IDLE_W,
           idle_ns=900 * MS)


def test_a_window_finer_than_the_readings_has_no_energy():
    ranks = gpu_job(1, 4 * SECOND, [(0, 4 * SECOND)])
    for at in range(0, 4 * SECOND, 50 * MS):
        ranks[0].range(at, at + 20 * MS, "solve")
    for flags in (("--range", "solve"), ("--to", "300ms")):
        having(gpus(ranks, *flags)[0], energy_j=None, idle_ns=None, idle_estimate_j=None)
        assert "too fine" in run("gtstats", "-r", "gpu_metrics_sum", *flags, "run").stderr


def test_gpus_that_were_not_used_or_not_read():
    ranks = gpu_job(3, SECOND, [(0, 500 * MS)], users=[1])
    follow(ranks[0], "GPU-spare", Meter.ENERGY, lambda time: 70 * time // MS)
    ranks[2].host = "other"
    ranks[2].kernel(0, SECOND)
    ranks[2].attributes["gpu-metrics_note"] = "NVML did not start"
    used, spare = gpus(ranks)
    having(used, gpu_uuid="GPU-a", ranks=1, idle_ns=500 * MS)
    having(spare, gpu_uuid="GPU-spare", ranks=None, energy_j=70, idle_ns=None)
    assert ("no readings of a GPU of rank 2: NVML did not start"
            in run("gtstats", "-r", "gpu_metrics_sum", "run").stderr)
    assert [row["gpu_uuid"] for row in gpus(None, "--ranks", "0")] == ["GPU-spare"]


def throttled(reasons, mhz, usual=0, usual_mhz=2000):
    """Rank 1's GPU works for half of each 100 ms, and is held down from 1 s to 3 s."""
    def holds(rank, time):
        return rank.rank == 1 and SECOND <= time < 3 * SECOND

    ranks = job(2, 4 * SECOND)
    for rank in ranks:
        for at in range(0, 4 * SECOND, 100 * MS):
            rank.kernel(at, at + 50 * MS)
        uuid = rank.uuids[0]
        follow(ranks[0], uuid, Meter.THROTTLE, lambda time: reasons if holds(rank, time) else usual)
        follow(ranks[0], uuid, Meter.SM_CLOCK, lambda time: mhz if holds(rank, time) else usual_mhz)
        follow(ranks[0], uuid, Meter.MAX_SM_CLOCK, 2000)
    return write(ranks)


def test_throttling_is_costed_by_the_clock_and_the_busy_time():
    folder = throttled(POWER_CAP | THERMAL, 1200)
    assert [(row["throttled_ns"], row["throttled_by"]) for row in gpus(None)] == [
        (0, None), (2 * SECOND, "power cap, heat")]
    row, = [row for row in table("gtanalyze", folder) if row["rule"] == "gpu_throttled"]
    having(row, cost_ns=400 * MS, ranks=1)
    assert "(power cap, heat) for 1.00 s of its work, to 1200 of 2000 MHz" in row["finding"]
    assert table("gtanalyze", folder, "-r", "gpu_throttled", "--to", "2s")[0]["cost_ns"] == 200 * MS
    assert table("gtanalyze", folder, "-r", "gpu_throttled", "--ranks", "0") == []


def test_a_clock_that_the_site_has_set_is_the_one_to_compare_with():
    folder = throttled(POWER_CAP, 1200, usual=SETTING, usual_mhz=1500)
    assert table("gtanalyze", folder, "-r", "gpu_throttled")[0]["cost_ns"] == 200 * MS


@pytest.mark.parametrize("reasons", [IDLE, SETTING])
def test_a_low_clock_is_not_always_a_fault(reasons):
    assert table("gtanalyze", throttled(reasons, 300), "-r", "gpu_throttled") == []
    assert [row["throttled_ns"] for row in gpus(None)] == [0, 0]


def test_ports():
    ranks = job(3, 2 * SECOND)
    ranks[2].host = "other"
    for rank, start, end in ((ranks[0], 0, SECOND), (ranks[1], 1100 * MS, 2 * SECOND)):
        follow(rank, "mlx5_0:1", Meter.SENT, lambda time: 2**50 + 3 * time, start, end)
        follow(rank, "mlx5_0:1", Meter.RECEIVED, lambda time: 7000 * (time > SECOND), start, end)
    for meter in (Meter.SENT, Meter.RECEIVED):
        follow(ranks[2], "eth0", meter, lambda time: time % SECOND // MS)  # is reset twice
    fast, slow = stats(write(ranks), "nic_metrics_sum")
    assert fast == dict(host="node", port="mlx5_0:1", read_ns=2 * SECOND, received_bytes=7000,
                        sent_bytes=6 * SECOND, max_received_bytes_per_s=70_000,
                        max_sent_bytes_per_s=3 * SECOND)
    having(slow, read_ns=1800 * MS, sent_bytes=1800)
    row, = stats("run", "nic_metrics_sum", "--ranks", "1", "--from", "250ms", "--to", "750ms")
    having(row, read_ns=500 * MS, sent_bytes=1500 * MS, received_bytes=0)
    having(stats("run", "nic_metrics_sum", "--to", "30ms")[0],
           sent_bytes=None, max_sent_bytes_per_s=None)


def test_without_readings_the_reports_say_what_it_takes():
    write(job(1, SECOND))
    assert "gtwrap --gpu-metrics-devices all" in prose("gtstats", "-r", "gpu_metrics_sum", "run")
    assert "gtwrap --nic-metrics true" in prose("gtstats", "-r", "nic_metrics_sum", "run")


def test_a_real_gpu_against_nvidia_smi():
    unpack("meters-h200.tar.xz", Path())
    meter_checks.check(Path())
    assert "(power cap)" in table("gtanalyze", "job.h5", "-r", "gpu_throttled")[0]["finding"]
    assert [(row["gpu_cpus"], row["fault"]) for row in stats("job.h5", "placement_sum")] == [
        ("0-15", None)] * 2


def test_the_diagnosis_tells_of_idle_energy_and_of_what_was_not_read():
    write(gpu_job(1, 4 * SECOND, [(0, SECOND), (3 * SECOND, 4 * SECOND)]))
    assert "used 1.2 kJ. By an estimate, 200 J of that (17%)" in prose("gtanalyze", "run")
    assert "no readings of the clocks" in prose("gtanalyze", "run", "-r", "gpu_throttled")
    run("gtanalyze", "run", "--fail-if", "gpu_throttled>5%", status=1)


def test_leaving_the_readings_to_another_rank_is_a_reason_only_without_that_rank():
    ranks = gpu_job(2, SECOND, [(0, 100 * MS), (200 * MS, 300 * MS)])
    reason = "another rank of this host read them"
    ranks[1].attributes.update({"gpu-metrics_note": reason, "requested": "cuda,mpi,gpu-metrics",
                                "collectors": "cuda,mpi,gpu-metrics"})
    assert reason not in prose("gtstats", "-r", "gpu_metrics_sum", "--from", "100s", write(ranks))
    assert reason in prose("gtstats", "-r", "gpu_metrics_sum", "run/1.h5")
