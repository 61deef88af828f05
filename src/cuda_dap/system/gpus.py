"""What nvidia-smi says about this machine's GPUs."""

import csv
import re
from dataclasses import dataclass

from cuda_dap.system.children import capture


@dataclass(frozen=True)
class Gpu:
    index: str
    name: str
    capability: int
    driver: str
    drives_display: bool


async def list_gpus() -> list[Gpu]:
    query = "--query-gpu=index,name,compute_cap,driver_version,display_active"
    text = await capture(["nvidia-smi", query, "--format=csv,noheader"], 10) or ""
    rows = [row for row in csv.reader(text.splitlines(), skipinitialspace=True) if len(row) == 5]
    return [Gpu(row[0], row[1], int(re.sub(r"\D", "", row[2]) or 0), row[3], row[4] == "Enabled") for row in rows]
