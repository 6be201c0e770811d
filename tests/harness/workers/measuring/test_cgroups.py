"""The defaults inside a container, on made-up copies of the kernel's files."""

import pytest

from harness.workers import processes
from harness.workers.measuring import cgroups, cpu_load
from harness.workers.measuring.cpu_load import CpuLoad, LoadMeter, usable_cores
from harness.workers.measuring.memory_limit import memory_bytes

MIB = 2**20
VERSION_2 = {
    "membership": "0::/pod/job\n",
    "pod/cpu.max": "250000 100000\n",
    "pod/cpu.stat": "usage_usec 0\n",
    "pod/job/cpu.max": "max 100000\n",
    "pod/memory.max": f"{100 * MIB}\n",
    "pod/memory.current": f"{70 * MIB}\n",
    "pod/memory.stat": f"anon 1\nactive_file {5 * MIB}\ninactive_file {15 * MIB}\n",
    "pod/job/memory.max": "max\n",
    "pod/job/memory.current": "1\n",
}
# Docker mounts the container's own group as the root, though the membership names its whole path.
VERSION_1 = {
    "membership": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/\n",
    "cpu/cpu.cfs_quota_us": "250000\n",
    "cpu/cpu.cfs_period_us": "100000\n",
    "memory/memory.limit_in_bytes": f"{100 * MIB}\n",
    "memory/memory.usage_in_bytes": f"{70 * MIB}\n",
    "memory/memory.stat": f"inactive_file 1\ntotal_active_file {5 * MIB}\ntotal_inactive_file {15 * MIB}\n",
}


@pytest.fixture
def machine(write, workdir, monkeypatch):
    """Four physical cores of two processors each, under the given control group."""

    def make(files, affinity=range(8)):
        for name, text in files.items():
            write(name, text)
        for processor in range(8):
            write(f"cpu{processor}/topology/thread_siblings_list", f"{processor % 4},{processor % 4 + 4}\n")
        monkeypatch.setattr(cgroups, "MOUNT", workdir)
        monkeypatch.setattr(cgroups, "MEMBERSHIP", workdir / "membership")
        monkeypatch.setattr(cpu_load, "PROCESSORS", workdir)
        monkeypatch.setattr(processes, "allowed_processors", lambda: list(affinity))

    return make


@pytest.mark.parametrize("files", [VERSION_2, VERSION_1], ids=["version 2", "version 1"])
def test_the_defaults_keep_within_the_group(machine, files):
    machine(files)
    assert usable_cores() == 2
    assert memory_bytes(None) == 40 * MIB  # That is 80% of the 30 MiB that are free and the 20 that only cache files.


@pytest.mark.parametrize(("affinity", "cores"), [(range(8), 4), ([0, 4], 1), ([0, 1, 4], 2)])
def test_an_affinity_counts_in_physical_cores(machine, affinity, cores):
    machine({}, affinity)
    assert usable_cores() == cores


@pytest.mark.parametrize(("busy", "idle"), [(0, 4), (0.3, 4), (1, 3), (2.9, 1), (8, 1)])
def test_a_busy_program_takes_a_physical_core_from_the_default(machine, busy, idle):
    machine({})
    assert CpuLoad(seconds=1, capacity=8, free=8 - busy, busy=busy).idle_cores() == idle


def test_a_neighbour_within_the_quota_counts_though_the_host_has_cores_to_spare(machine, write, real_load, monkeypatch):
    machine(VERSION_2)
    monkeypatch.setattr(cpu_load.time, "perf_counter", iter([0, 100, 100]).__next__)
    meter = LoadMeter()
    write("pod/cpu.stat", "usage_usec 200000000\n")
    assert not meter.read(our_cpu_seconds=200).contended_with(2)
    assert meter.read(our_cpu_seconds=100).contended_with(2)
