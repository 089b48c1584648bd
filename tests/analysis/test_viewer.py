"""gtview's page, loaded from disk in Chromium. Every test also fails on a message in the console,
and on any request."""
import random
import shlex
import shutil
import string
from pathlib import Path

import pytest

import scenes
from host_job import PACK, SMOOTH, host_job
from noisy_job import noisy_ring
from planted import Frame, Thread, job, merged
from planted_meters import Meter, follow, place
from scenes import STEP
from tools import DATA, MS, US, gaps, prose, run, stats, table
from viewer import TOTALS, Page, start_browser

ENTER, ESCAPE, RIGHT, DOWN = "\ue007", "\ue00c", "\ue014", "\ue015"
SHIFT = 8


@pytest.fixture(scope="module")
def driver():
    started = start_browser()
    yield started
    started.quit()


@pytest.fixture
def page(driver):
    opened = Page(driver)
    yield opened
    opened.check_silence()


def by_gtgaps(timeline, *flags):
    return [[row[name] for name in TOTALS] for row in gaps(timeline, *flags)]


@pytest.fixture(scope="module")
def straggler_files(tmp_path_factory):
    """Steps begin at 1, 11, 21... ms. From 4 to 9 ms into each, all wait for rank 11."""
    folder = tmp_path_factory.mktemp("straggler")
    run("gtview", merged(scenes.imbalanced(size=12, late=11), folder))
    return folder


@pytest.fixture
def straggler(straggler_files):
    for name in ("job.h5", "job.html"):
        shutil.copy(straggler_files / name, name)


def test_it_opens_on_the_answer(page, straggler):
    assert page.open("job.html")
    assert page.text("#headline") in prose("gtgaps", "job.h5")
    assert "rank 11, which was in host code in range 'checkpoint'" in page.text("#headline")
    assert page.texts("#findings strong")[0] == "straggler, rank 11"
    for finding in table("gtanalyze", "job.h5"):
        assert finding["finding"] in page.text("#findings")
    # Of 194 ms: 20 x 4 ms busy, and on 11 of 12 ranks 19 x 5 ms in a wait.
    assert page.texts(".tile strong") == ["41%", "45%", "14%"]
    assert page.totals() == by_gtgaps("job.h5")
    causes = {}
    for row in gaps("job.h5", "--by", "cause", "--ranks", "0"):
        causes[row["cause"]] = causes.get(row["cause"], 0) + row["idle_ns"]
    assert causes["mpi_wait"] == 95 * MS and causes["mpi_transfer"] == 9500 * US
    bar = page.find("#causes .bar").get_attribute("aria-label")
    assert "MPI wait 95.0 ms (83%), MPI transfer 9.50 ms (8%)" in bar


def test_the_map_has_the_planted_shares_and_leads_to_the_timeline(page, straggler):
    assert page.open("job.html")
    box = page.box("#map")
    pitch = (box["height"] - 46) / 12
    for row, expected in [(0, [80, 95, 19]), (11, [80, 0, 114])]:
        shares = page.shares_in("map", 40, 22 + row * pitch, box["width"] - 40, pitch - 3,
                                "busy", "wait", "idle")
        assert shares == pytest.approx([ms / 194 for ms in expected], abs=0.02)
    middle = box["left"] + 37 + (box["width"] - 37) / 2, box["top"] + 22 + 9.5 * pitch
    assert page.hover(middle)[0].startswith("Rank 9 at 9")
    page.click(middle)
    page.until(lambda: page.fragment().get("open") == "0,9")
    assert sum(page.stretch()) / 2 == pytest.approx(98 * MS, abs=MS)


def test_zoom_search_and_click_a_gap_to_land_on_the_culprit(page, straggler):
    assert page.open("job.html")
    page.find("#show-timeline").click()
    page.until(lambda: page.stretch() == (MS, 195 * MS) and page.texts("#labels button"))
    page.find("#open-all").click()
    page.settle()
    assert not page.box('#labels [data-rank="11"]')

    x, y = page.point(0, 57 * MS)
    for _ in range(3):
        page.mouse("mouseWheel", x, y, deltaX=0, deltaY=-250)
    page.until(lambda: page.stretch()[1] - page.stretch()[0] == 194 * MS // 8)
    assert page.point(0, 57 * MS)[0] == pytest.approx(x, abs=8)

    page.press("/", "CHECK")
    page.until(lambda: page.text("#matches") == "20 matches")
    page.press(ESCAPE)

    page.click(page.point(1, 57 * MS))
    page.until(lambda: page.text(".blame strong") == "Rank 11 is to blame")
    assert page.text("#details > div strong") == "GPU idle: MPI wait (MPI_Allreduce)"
    assert page.facts()["time"] == "5.00 ms from 55.00 ms"
    assert page.facts()["whole gap"].startswith("6.00 ms: MPI wait 83%")
    assert "host code in range 'checkpoint'" in page.text(".blame")
    page.until(lambda: page.text("#labels .blamed strong") == "Rank 11")
    rows, culprit = page.box("#rows"), page.box('#labels [data-rank="11"]', "NVTX")
    assert rows["top"] <= culprit["top"] and culprit["bottom"] <= rows["bottom"]
    outlined = [page.shares(11, at - 300 * US, at + 300 * US, "comm-wait", row="NVTX")[0] > 0
                for at in (55 * MS, 65 * MS)]
    assert outlined == [True, False]


def test_a_finding_is_one_click_from_its_place_and_the_address_brings_it_back(page):
    ranks, starts = scenes.ring(12, 4, late=7, slow_steps={2})
    page.show(merged(ranks))
    number = page.texts("#findings strong").index("straggler, rank 7") + 1
    page.find(f"#findings li:nth-child({number}) button").click()
    page.until(lambda: "select" in page.fragment())
    start, end = page.stretch()
    assert start < starts[2] + 6 * MS < starts[2] + 9 * MS < end < start + 2 * STEP
    before = page.fragment(), page.text("#details"), page.texts("#labels > *")
    assert "Rank 7 is to blame" in before[1]

    assert page.open("job.html", page.driver.current_url.split("#")[1])
    assert (page.fragment(), page.text("#details"), page.texts("#labels > *")) == before
    page.find("#show-overview").click()
    page.driver.back()
    page.until(lambda: page.find("#timeline").is_displayed())
    assert page.stretch() == (start, end)


def test_blame_goes_to_the_root_of_a_chain(page):
    first, second, third = ranks = job(3, 40 * MS)
    third.range(2 * MS, 22 * MS, "remesh")
    third.send(22 * MS, 23 * MS, 1)
    second.recv(2 * MS, 23 * MS, 2)
    second.send(23 * MS, 24 * MS, 0, size=3000)
    first.recv(2 * MS, 24 * MS, 1, size=3000)
    page.show(merged(ranks), f"view=timeline&ns=0,{40 * MS}&path=off")
    page.click(page.point(0, 10 * MS, "MPI"))
    page.until(lambda: page.text(".blame strong") == "Rank 2 is to blame")
    assert "'remesh'. That held up rank 1" in page.text(".blame")
    assert page.facts().items() >= {"MPI wait": "21.0 ms", "MPI transfer": "1.00 ms",
                                    "from rank": "1", "size": "3.00 kB"}.items()
    assert page.shares(0, 8 * MS, 22 * MS, "wait", row="MPI")[0] > 0.7
    assert page.shares(0, 23300 * US, 23700 * US, "transfer", row="MPI")[0] > 0.7
    (x0, y0), (x1, y1) = page.point(1, 23 * MS, "MPI"), page.point(0, 24 * MS, "MPI")
    assert page.hover((x1 + (x0 - x1) * 0.25, y1 + (y0 - y1) * 0.25)) == (
        "Message from rank 1 to rank 0",
        {"size": "3.00 kB", "tag": "0", "from send to receipt": "1.00 ms"})

    page.find("#show-overview").click()
    page.until(lambda: "2 point-to-point messages" in page.find("#matrix-note").text)
    page.find("#matrix").send_keys(DOWN)
    assert (page.text("#tip strong"), page.facts("#tip")) == (
        "Rank 1 → 0", {"messages": "1", "size": "3.00 kB"})


def test_the_critical_path_runs_through_the_straggler(page, straggler):
    page.timeline(51 * MS, 61 * MS, "open=")
    for rank, expected in [(11, "Critical path: on the host"), (5, "")]:
        x, y = page.point(rank, 57 * MS)
        title, _ = page.hover((x, y + 13.5))
        assert (title if page.find("#tip").is_displayed() else "") == expected


def test_dragging_measures_and_with_shift_pans(page, straggler):
    page.timeline(0, 100 * MS)
    page.drag(page.point(0, 35 * MS), page.point(0, 10 * MS))
    start, end = map(int, page.until(lambda: page.fragment().get("measure")).split(","))
    assert (start, end) == pytest.approx((10 * MS, 35 * MS), abs=100 * US)
    assert page.text("#details strong") in [f"Measured: {ms} ms" for ms in (24.9, 25.0, 25.1)]
    page.drag(page.point(0, 50 * MS), page.point(0, 20 * MS), modifiers=SHIFT)
    page.until(lambda: page.stretch() == pytest.approx((30 * MS, 130 * MS), abs=100 * US))


def test_all_of_it_by_keyboard(page, straggler):
    page.timeline(50 * MS, 60 * MS)
    page.press("s", "w", RIGHT)
    page.until(lambda: page.stretch() == pytest.approx((51500 * US, 61500 * US), abs=2))
    page.press(DOWN)
    assert page.facts()["cause"] == "mpi_wait" and page.facts()["where"] == "rank 0, GPU 0"
    page.press("n")
    assert page.facts()["cause"] == "mpi_transfer"
    page.press("p", ENTER)
    page.until(lambda: page.fragment()["open"] == "0,11")
    page.press("f")
    page.until(lambda: page.stretch() == (52500 * US, 62500 * US))
    page.press(ESCAPE, "/", "checkpoint", ENTER)
    page.until(lambda: page.facts().get("time") == "5.00 ms from 55.00 ms")
    page.press(ENTER)
    page.until(lambda: page.facts()["time"] == "5.00 ms from 65.00 ms")
    page.press(ESCAPE, "0")
    page.until(lambda: page.stretch() == (0, 203 * MS))
    page.press("?")
    assert page.find("#help").is_displayed()


def test_unknown_time_is_hatched_in_light_and_dark_and_idle_time_is_not(page):
    ranks = job(1, 100 * MS)
    ranks[0].kernel(0, 10 * MS)
    ranks[0].holes.append((20 * MS, 40 * MS, 5))
    ranks[0].capture_gaps.append((60 * MS, 80 * MS))
    ranks[0].kernel(90 * MS, 100 * MS)
    page.show(merged(ranks), f"view=timeline&ns=0,{100 * MS}&path=off")
    backgrounds = set()
    for _ in ("light", "dark"):
        for start, title in [(21, "records were lost"), (61, "capture was off")]:
            assert page.shares(0, start * MS, (start + 18) * MS, "unknown", "host") == (
                pytest.approx([0.25, 0], abs=0.03))
            assert page.hover(page.point(0, (start + 5) * MS))[0] == f"Unknown: {title}"
        assert page.shares(0, 50 * MS, 59 * MS, "unknown", "host") == pytest.approx([0, 1])
        backgrounds.add(page.find("body").value_of_css_property("background-color"))
        page.find("#theme").click()
        page.settle()
    assert len(backgrounds) == 2
    page.find("#show-overview").click()
    assert page.totals() == [[0, "node", 0, 80 * MS, 20 * MS, 40 * MS, 20 * MS, None, None, None]]
    assert "5 records were lost" in page.text("#notes")


def test_the_overview_remarks_on_placement(page):
    ranks = job(2, 100 * MS)
    for rank in ranks:
        rank.kernel(0, 100 * MS)
        place(rank, "0")
    page.show(merged(ranks))
    assert "Ranks 0-1 had too few cores" in page.text("#notes")


@pytest.mark.parametrize("name, culprit", [("jacobi-h100", 2), ("cuda-h100/nccl", 1)])
def test_a_real_gpu_job(page, name, culprit):
    traces = DATA / name
    page.show(traces)
    assert page.text("#headline") in prose("gtgaps", traces)
    assert page.totals() == by_gtgaps(*shlex.split(page.text("#totals-command"))[3:])
    assert page.open("job.html", "scope=all")
    assert page.totals() == by_gtgaps(traces)
    page.find("#findings button").click()
    page.until(lambda: page.text(".blame strong") == f"Rank {culprit} is to blame")
    page.press("/", "mpi_")
    calls = sum(row["Instances"] for row in stats(traces, "mpi_event_sum"))
    page.until(lambda: page.text("#matches") == f"{calls:,} matches")


def test_a_job_too_large_for_the_page(page):
    ranks, starts = noisy_ring(20, 30, kernels=40)
    page.show(merged(ranks), "", "--max-size", "500kB")
    assert Path("job.html").stat().st_size < 500_000
    assert page.totals() == by_gtgaps("job.h5")
    assert "short events are joined" in page.text("#reductions")

    page.timeline(starts[10], starts[20], "messages=off")
    assert page.text("#reduced").startswith("Detail is reduced")
    busy, wait, *idle = page.shares(1, starts[10], starts[20], "busy", "wait", "idle", "host",
                                    "transfer")
    assert [busy, wait, sum(idle)] == pytest.approx([6 / 13, 3 / 13, 4 / 13], abs=0.04)
    page.click(page.point(1, starts[12] + 8500 * US))
    page.until(lambda: page.text(".blame strong") == "Rank 13 is to blame")

    page.timeline(starts[2], starts[3], "open=1&only")
    command = shlex.split(page.text("#reduced code"))
    assert command[:7] == ["gtview", "--from", f"{starts[2]}ns", "--to", f"{starts[3]}ns",
                           "--ranks", "1"]
    run(*command, "--max-size", "500kB")
    assert page.open("detail.html", "view=timeline&find=stencil")
    assert page.text("#matches") == "40 matches" and not page.find("#reduced").is_displayed()

    assert page.open("job.html")
    number = page.texts("#findings strong").index("straggler, rank 13") + 1
    page.find(f"#findings li:nth-child({number}) button").click()
    page.until(lambda: page.text(".blame strong") == "Rank 13 is to blame")
    page.settle()
    assert page.facts()["cause"] == "mpi_wait"
    assert page.text("#reduced").startswith("Every event in sight is shown")


def test_a_gap_that_the_flags_cut_is_not_called_whole(page, straggler):
    page.show("job.h5", f"view=timeline&ns={57 * MS},{80 * MS}", "--from", "57ms", "--to", "80ms")
    for time, length, gap in [(58, "at least 3.00 ms", "at least 4.00"), (67, "5.00 ms", "6.00")]:
        _, facts = page.hover(page.point(0, time * MS))
        assert facts["time"].startswith(length) and facts["whole gap"].startswith(gap)


def test_time_outside_the_window_can_be_looked_at(page):
    ranks = job(1, 100 * MS)
    ranks[0].range(10 * MS, 40 * MS, "read input")
    ranks[0].kernel(90 * MS, 100 * MS)
    page.show(merged(ranks), "", "--from", "20ms", "--to", "50ms")
    page.until(lambda: page.stretch() == (20 * MS, 50 * MS))
    assert page.hover(page.point(0, 30 * MS, "NVTX"))[0] == "read input"
    assert page.hover(page.point(0, 30 * MS))[0] == "GPU idle: host code"
    page.find("#show-overview").click()
    page.until(lambda: page.text("#headline").startswith("There are no totals"))
    assert "leave nothing" in run("gtview", "job.h5", "--from", "1s", status=1).stderr


def test_polls_and_their_pauses_share_their_time(page):
    first, second = ranks = job(2, 30 * MS)
    for rank in ranks:
        rank.kernel(0, 2 * MS)
        rank.kernel(28 * MS, 30 * MS)
    request = first.irecv(3 * MS, 4 * MS, 1)
    first.fold(4 * MS, 24 * MS, polls=1000, pause=15 * MS)
    first.wait(24 * MS, 26 * MS, request, name="MPI_Test", polled_since=4 * MS)
    second.send(25 * MS, 26 * MS, 0)
    page.show(merged(ranks), f"view=timeline&ns=0,{30 * MS}&messages=off&path=off&find=MPI_Test")
    assert page.text("#matches") == "2 matches (1,001 with each poll)"
    for start in (5 * MS, 20 * MS):
        assert page.shares(0, start, start + 3 * MS, "wait", "host") == pytest.approx(
            [6 / 21, 15 / 21], abs=0.05)


def test_unique_names_do_not_cut_the_common_ones(page):
    rng = random.Random(3)
    ranks = scenes.imbalanced(size=2)
    for at in range(0, 200 * MS, 50 * US):
        ranks[0].mark(at, "".join(rng.choices(string.ascii_letters, k=200)))
    page.show(merged(ranks), "view=timeline&find=MPI_Allreduce", "--max-size", "500kB")
    assert Path("job.html").stat().st_size < 500_000
    assert page.text("#matches").startswith("40 matches")
    assert "Rare names on the timeline are cut" in page.text("#reductions")


@pytest.fixture(scope="module")
def host_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("host")
    run("gtview", merged(host_job(), folder))
    return folder


@pytest.fixture
def host_page(page, host_files):
    shutil.copy(host_files / "job.html", "job.html")
    page.timeline(0, 100 * MS, "path=off")
    return page


def test_samples_name_the_code_and_claim_no_more_than_their_period(host_page):
    page, row = host_page, "Samples, thread 1001"
    assert page.hover(page.point(1, 30 * MS, row)) == ("pack_halo", {
        "time": "about 30 ms from 10 ms", "where": "rank 1, thread 1001",
        "samples": "30, one for each 1.00 ms of CPU time", "most often at": "halo.f90:88"})
    assert page.texts("#tip .stack li") == [
        "memcpy", "pack_halo at halo.f90:88", "main at main.f90:12", "__libc_start_main"]
    assert page.text("#tip .own") == "pack_halo at halo.f90:88"
    assert page.hover(page.point(1, 67 * MS, row))[0] == "[libsolver.so]"
    assert page.shares(1, 51 * MS, 63 * MS, "card", row=row) == pytest.approx([1])

    title, facts = page.hover(page.point(1, 30 * MS))
    assert (title, facts["commonest"]) == ("GPU idle: host code (mostly pack_halo)",
                                           "pack_halo, with 30")
    # Six samples do not explain 20 ms, and those of the helper do not count.
    title, facts = page.hover(page.point(1, 75 * MS))
    assert (title, facts["commonest"]) == ("GPU idle: host code", "[libsolver.so], with 6")

    page.press("/", "grid::")
    page.until(lambda: page.text("#matches") == "2 matches")
    # Its last sample is at 49.5 ms: from there it slopes away.
    page.timeline(48 * MS, 51 * MS)
    assert [page.shares(1, start * US, (start + 500) * US, "card", row=row)[0]
            for start in (49_000, 49_500, 50_000)] == pytest.approx([0, 0.5, 1], abs=0.05)


def test_findings_and_causes_name_the_line_and_a_worker_counts_for_itself(page):
    ranks = host_job()
    ranks[0].cuda_calls[-1].thread = 1
    ranks[0].sample(82 * MS, 89 * MS, *PACK)
    ranks[0].sample(82 * MS, 89 * MS, *SMOOTH, thread=1, period=MS // 2)
    page.show(merged(ranks))
    assert "pack_halo at halo.f90:88" in page.text("#findings li:first-child")
    assert "system calls (fsync from save at io.f90:31)" in page.texts("#top-causes td")
    page.timeline(0, 100 * MS)
    assert page.hover(page.point(0, 85 * MS))[0] == "GPU idle: host code (smooth)"


@pytest.mark.parametrize("idling", [Frame(module="/lib/libgomp.so.1"),
                                    Frame("PMPI_Test", module="/usr/lib/libmpi.so.40")])
def test_a_worker_that_only_idles_or_polls_is_parked(page, idling):
    ranks = host_job()
    ranks[0].cuda_calls[-1].thread = 1
    ranks[0].sample(82 * MS, 89 * MS, *PACK)
    ranks[0].sample(82 * MS, 89 * MS, *SMOOTH, idling, thread=1, period=MS // 2)
    path = merged(ranks)
    gap, = [row for row in gaps(path, "--by", "gap", "--from", "82ms", "--to", "89ms")
            if row["rank"] == 0]
    assert gap["detail"] == "pack_halo"
    page.show(path)
    page.timeline(0, 100 * MS)
    assert page.hover(page.point(0, 85 * MS))[0] == "GPU idle: host code (pack_halo)"


def test_system_calls_openmp_time_off_core_and_call_sites(host_page):
    page = host_page
    assert "Profiler and loading" not in page.texts("#labels > *")
    for rank, ms, row, title, facts in [
            (1, 55, "OS calls, thread 1001", "fsync", {"called from": "save at io.f90:31"}),
            (1, 55, None, "GPU idle: system calls (fsync)", {"cause": "os"}),
            (0, 50, "MPI", "MPI_Allreduce", {"called from": "residual at solve.f90:140"}),
            (0, 89.5, "CUDA calls", "cudaLaunchKernel", {"called from": "libsolver.so+0x1a2b"}),
            (1, 55, "Off core, thread 1001", "Blocked or asleep", {"left CPU": "0"}),
            (1, 62, "Off core, thread 1001", "Preempted: it could have run on", {}),
            (1, 72, "OpenMP, thread 1001", "parallel", {"OpenMP": "parallel region"}),
            (1, 75, "OpenMP, thread 2001", "implicit task", {"time": "8.00 ms from 71.00 ms"})]:
        found = page.hover(page.point(rank, ms * MS, row))
        assert found[0] == title and found[1].items() >= facts.items()
    assert page.shares(1, 58 * MS, 59 * MS, "os") == pytest.approx([1])
    assert "system call" in page.texts("#timeline-legend > span")


def test_each_device_has_its_charts_once_and_gaps_stay_gaps(host_page):
    page = host_page
    assert page.texts("#labels .device") == ["GPU 0, ranks 0-1", "ib0 on node"]
    # A row's name ends in what its full height stands for.
    for row, start, end, tone, height, title in [
            ("Utilisation100%", 1, 16, "busy", 1, "Utilisation: 100%"),
            ("Utilisation100%", 20, 99, "busy", 0.25, "Utilisation: 25%"),
            ("SM clock2000 MHz", 1, 99, "busy", 0.75, "SM clock: 1500 MHz"),
            ("Power300 W", 31, 69, "unknown", 0.25, "Power: not read at this time"),
            ("Power300 W", 71, 99, "busy", 0.5, "Power: 150 W"),
            ("Power by energy300 W", 1, 99, "busy", 2 / 3, "Power by energy: 200 W"),
            ("Sent2.00 GB/s", 1, 49, "transfer", 1, "Sent: 2.00 GB/s"),
            ("Sent2.00 GB/s", 51, 54, "transfer", 0, "Sent: not read at this time"),
            ("Sent2.00 GB/s", 56, 99, "transfer", 0.5, "Sent: 1.00 GB/s"),
            ("Throttled", 1, 50, "comm-wait", 0, "Throttled: no"),
            ("Throttled", 55, 99, "comm-wait", 1, "Throttled: yes")]:
        assert page.shares(0, start * MS, end * MS, tone, row=row) == pytest.approx(
            [height], abs=0.04), title
        assert page.hover(page.point(0, (start + end) * MS // 2, row))[0] == title
    assert page.facts("#tip")["reasons"] == "power cap, heat (driver)"
    page.find('#labels button[data-rank="0"]').click()
    page.until(lambda: page.texts('#labels .device[data-rank="1"]') == [
        "GPU 0, ranks 0-1", "ib0 on node"])
    page.find("#with-devices").click()
    page.until(lambda: not page.texts("#labels .device") and page.fragment().get("devices"))


def test_samples_and_readings_that_do_not_fit_keep_their_shares_and_spare_the_rest(page):
    rank, = ranks = job(1, 24_000 * MS)
    for at in range(0, 24_000, 100):
        deep = tuple(Frame(f"depth{depth}", "deep.c", at) for depth in range(12))
        rank.kernel(at * MS, (at + 1) * MS, launch=rank.launch(at * MS, at * MS, stack=deep))
    hot, cold = Frame("hot", "a.c", 5), Frame("cold", "a.c", 9)
    for at in range(0, 24_000, 4):
        rank.sample(at * MS, (at + 1) * MS, cold)
        rank.sample((at + 1) * MS, (at + 4) * MS, hot)
    follow(rank, "GPU-0-0", Meter.GPU_UTILISATION, lambda time: time // MS % 4 * 20,
           end=12_000 * MS, period=MS)
    page.show(merged(ranks), f"view=timeline&ns={2000 * MS},{2100 * MS}", "--max-size", "500kB")
    assert Path("job.html").stat().st_size < 500_000
    assert "dotted lines: samples, OpenMP and time off core are joined" in page.text("#reduced")
    title, facts = page.hover(page.point(0, 2050 * MS, "Samples"))
    samples, hot = int(facts["samples"].split(",")[0]), int(facts["commonest"].split()[-1])
    assert title == "Samples, joined: mostly hot" and abs(hot - 0.75 * samples) <= 1
    title, facts = page.hover(page.point(0, 2050 * MS, "Utilisation100%"))
    assert facts["between"] == "0% and 60%"
    assert title in [f"Utilisation: {mean}% on average" for mean in range(28, 33)]
    assert page.hover(page.point(0, 2050 * MS))[1]["commonest"] == "hot, with 75"
    assert page.hover(page.point(0, 2000 * MS + 500 * US))[0] == "GPU busy"
    # The room for stacks runs out before the last launches.
    for at, last in (2100, "… 5 frames"), (23_900, "The rest of its stack did not fit"):
        page.timeline((at - 1) * MS, (at + 1) * MS)
        _, facts = page.hover(page.point(0, at * MS, "CUDA calls"))
        assert facts["called from"] == f"depth11 at deep.c:{at}"
        assert page.texts("#tip li")[-1].startswith(last)


NAMES = {
    "</script><img src=x onerror=alert(1)>": "</script><img src=x onerror=alert(1)>",
    "<!-- \"double\" 'single' \\ &amp; ${x}": "<!-- \"double\" 'single' \\ &amp; ${x}",
    "two\nlines \x1b[31m": "two\\x0alines \\x1b[31m",
    b"bad \xff\xc3 bytes": "bad \ufffd\ufffd bytes",
}


def test_names_stay_text(page):
    ranks = scenes.imbalanced(size=2, kernel=next(iter(NAMES)), delay=next(iter(NAMES)),
                              host="<b>host</b>")
    for number, name in enumerate(NAMES):
        ranks[0].range((10 + 20 * number) * MS, (25 + 20 * number) * MS, name)
    ranks[0].threads[0] = Thread(name="<i>main</i>")
    ranks[0].sample(10 * MS, 30 * MS, Frame("<b>f", "<i>.c", 1), Frame("<img>", "<i>.c", 2))
    follow(ranks[0], "<b>port", Meter.SENT, 0)
    ranks[0].attributes["command"] = "</title><script>alert(1)</script>"
    page.show(merged(ranks))
    assert "in range '</script><img src=x onerror=alert(1)>'" in page.text("#headline")
    assert page.text("h1") == "</title><script>alert(1)</script>"
    assert page.totals()[0][1] == "<b>host</b>"
    page.find("#show-timeline").click()
    page.until(lambda: page.stretch() == (MS, 195 * MS))
    for number, shown in enumerate(NAMES.values()):
        point = page.point(0, (15 + 20 * number) * MS, "NVTX")
        assert page.hover(point)[0] == shown
        page.click(point)
        assert page.text("#details strong") == shown
        assert page.facts()["where"] == "rank 0, <i>main</i>"
    page.hover(page.point(0, 20 * MS, "Samples"))
    assert page.texts("#tip li") == ["<img> at <i>.c:2", "<b>f at <i>.c:1"]
    assert page.texts("#labels .device") == ["<b>port on <b>host</b>"]
    assert page.texts("img, b, i, script:not([type])") == []
    assert "onerror" not in Path("job.html").read_text()


@pytest.mark.parametrize("fragment", [
    "view=timeline&ns=9,2&open=x,-,99&top=7&select=0,99,0&measure=1&scope=9&find=%",
    "view=timeline&ns=0,9999999999999999&open=&only&top=99,99999&select=5,0,99999999"])
def test_a_senseless_address_does_no_harm(page, straggler, fragment):
    assert page.open("job.html", fragment)
    page.press(DOWN)
    page.until(lambda: 0 <= page.stretch()[0] < page.stretch()[1] <= 203 * MS)
    assert not page.find("#trouble").is_displayed()


def test_a_page_that_was_cut_short_says_so(page, straggler):
    Path("cut.html").write_bytes(Path("job.html").read_bytes()[:-200])
    assert not page.open("cut.html")
    assert "Was the file copied whole" in page.find("#trouble").text
