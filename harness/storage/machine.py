"""The machine that a run is measured on."""

import importlib.metadata
import platform
from pathlib import Path

import psutil
from pydantic import BaseModel

from harness.core.digests import digest_of
from harness.plugin_api.specs import Device
from harness.workers.measuring import gpu
from harness.workers.measuring.cpu_load import usable_cores
from harness.workers.measuring.time_and_memory import MEMORY_METHOD

SHARED_LIBRARIES = ("gbdt-harness", "numpy", "pandas", "scikit-learn", "scipy")


class Machine(BaseModel, frozen=True):
    processor: str
    cores: int
    memory_gib: int
    system: str
    python: str
    machine_id: str
    memory_method: str
    libraries: dict[str, str]
    gpu: str | None = None  # It is None unless the run uses a GPU.

    def digest_without_host_name(self) -> str:
        """Each new container has another host name, though it runs on the same machine."""
        return digest_of(self.model_dump(exclude={"machine_id"}))


def current(device: Device = "cpu") -> Machine:
    processor = _processor()
    cores = usable_cores()
    memory_gib = round(psutil.virtual_memory().total / 2**30)
    gpu_name = gpu.find().name if device == "cuda" else None
    identity = [platform.node(), processor, cores, memory_gib]
    if gpu_name:
        identity.append(gpu_name)
    return Machine(
        gpu=gpu_name,
        processor=processor,
        cores=cores,
        memory_gib=memory_gib,
        system=f"{platform.system()} {platform.release()} {platform.machine()}",
        python=platform.python_version(),
        machine_id=digest_of(*identity),
        memory_method=MEMORY_METHOD,
        libraries={name: importlib.metadata.version(name) for name in SHARED_LIBRARIES},
    )


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())
