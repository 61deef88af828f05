"""`cuda-dap doctor`."""

import json
import os
from argparse import Namespace
from dataclasses import asdict

import anyio

from cuda_dap.binary.device_code import DeviceCode
from cuda_dap.doctor import tools
from cuda_dap.doctor.check import Check
from cuda_dap.doctor.machine import Machine, cheap_checks
from cuda_dap.doctor.program import check_program
from cuda_dap.system.errors import SetupError
from cuda_dap.system.gpus import debugged_programs, list_gpus
from cuda_dap.system.toolchain import find_debugger, find_tool, has_gpu


def run(args: Namespace) -> int:
    checks = anyio.run(_all_checks, args.program)
    healthy = all(check.status != "blocker" for check in checks)
    if args.json:
        print(json.dumps({"version": 1, "ok": healthy, "checks": [asdict(check) for check in checks]}, indent=2))
    else:
        for check in checks:
            print(f"{check.status:8} {check.name}: {check.detail}")
            if check.fix:
                print(f"{'':8} Fix: {check.fix}")
        if not healthy:
            print("\nKernels can't be debugged live until the blockers are fixed.")
        elif tools.GPUS_UNKNOWN in checks:
            print("\nNo blocker was found, but the GPUs could not be checked.")
        else:
            print("\nNothing blocks GPU debugging.")
    return 0 if healthy else 1


async def _all_checks(program: str | None) -> list[Check]:
    debugger = version = None
    try:
        debugger = find_debugger()
        version = await tools.debugger_version(debugger)
        checks = [tools.check_debugger(debugger, version, await tools.driver_cuda_version())]
    except SetupError as error:
        is_chosen = os.environ.get("CUDA_DAP_GDB", "") not in ("", "cuda-gdb")
        fix = "Correct $CUDA_DAP_GDB, or unset it." if is_chosen else "Run `cuda-dap install-debugger`."
        checks = [Check("cuda-gdb", "blocker", str(error), fix)]
    gpus = await list_gpus()
    checks += cheap_checks(Machine(os.environ), debugger)
    checks += tools.check_gpus(gpus)
    if has_gpu() and not gpus:
        checks.append(tools.GPUS_UNKNOWN)
    checks.append(tools.check_sharing(debugged_programs()))
    if program:
        checks += await check_program(program, DeviceCode(find_tool("cuobjdump", beside=debugger)), gpus, version)
    return checks
