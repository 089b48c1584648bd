"""The flags for counters and backtraces: what they refuse, and what they hand to the program."""
import pytest

from tools import prose, run


@pytest.mark.parametrize("flags, why", [
    ("--kernel-metrics --kernel-name regex:a(", "bad expression"),
    ("--kernel-metrics --kernel-name regex:k\\d", "[0-9]"),
    ("--kernel-metrics --kernel-name regex:(a{999}){999}", "written out"),
    ("--kernel-metrics --kernel-name regex:.{0,5000}", "written out"),
    ("--kernel-metrics --kernel-name regex:a" + 30 * "+", "written out"),
    ("--kernel-metrics --kernel-name regex:(.*)\\1", "back reference"),
    ("--kernel-metrics --kernel-name regex:", "needs a name"),
    ("--kernel-metrics --kernel-name ns::f", "without scope"),
    ("--kernel-metrics --launch-skip -1", "whole number"),
    ("--kernel-metrics --launch-count 0", "from 1"),
    ("--kernel-metrics -t mpi", "needs cuda"),
    ("--launch-skip 3", "add that"),
    ("--kernel-metrics --kernel-name a|b", "regex:"),
    ("--cudabacktrace kernels,sync", "kernel"),
    ("--cudabacktrace sync:0.5", "nanoseconds")])
def test_mistakes_are_usage_errors(flags, why):
    done = run("gtwrap", *flags.split(), "echo", "ran", status=2)
    assert why in done.stderr and done.stdout == ""


@pytest.mark.parametrize("value, thresholds", [
    ("all", "1000 1000 1000 1000"), ("true", "1000 1000 1000 1000"), ("none", ""), ("false", ""),
    ("sync:5us,kernel", "1000 -1 5000 -1"), ("all:7,memory:0", "7 0 7 7")])
def test_thresholds_of_backtraces(value, thresholds):
    done = run("gtwrap", "--cudabacktrace", value, "sh", "-c", "echo $GTWRAP_CUDA_BACKTRACES")
    assert done.stdout == thresholds + "\n"


def test_an_ordinary_expression_with_repeats_is_taken():
    name = "regex:^(sm[0-9]{2,3}_)+gemm_[0-9]{1,3}x[0-9]{1,3}x[0-9]{1,3}(_[a-z]+){1,4}$"
    done = run("gtwrap", "--kernel-metrics", "--kernel-name", name, "printenv",
               "GTWRAP_KERNEL_NAME")
    assert done.stdout == name + "\n"


def test_a_program_without_cuda_runs_and_has_no_counters():
    done = run("gtwrap", "-o", "trace", "--kernel-metrics", "--launch-skip", 2, "sh", "-c",
               "echo $GTWRAP_LAUNCHES")
    assert done.stdout == "2 5\n"
    assert "no replayed kernel" in prose("gtstats", "trace.h5", "-r", "kernel_metrics_sum").lower()
