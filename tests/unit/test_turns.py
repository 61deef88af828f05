"""Adapters on one GPU take turns to resume. The locks are real, and the GPU's name is made up."""

import uuid

import anyio
import pytest

from cuda_dap.debugger.control import gpu_lock
from cuda_dap.debugger.control.gpu_lock import GpuLock


@pytest.fixture
def bus():
    return uuid.uuid4().hex


async def comes_at_once(adapter, bus):
    with anyio.move_on_after(0.3) as wait:
        await adapter.take(bus)
    return not wait.cancelled_caught


def test_a_turn_holds_up_only_its_gpu_and_only_until_it_ends_or_is_overdue(bus, monkeypatch):
    async def run():
        first, second = GpuLock(lambda: False), GpuLock(lambda: False)
        monkeypatch.setattr(gpu_lock, "_TURN_SECONDS", 60)
        await first.take(bus)
        first.end_if_overdue()
        assert not await comes_at_once(second, bus)
        assert await comes_at_once(second, f"other-{bus}")
        first.end()
        monkeypatch.setattr(gpu_lock, "_TURN_SECONDS", 0)
        assert await comes_at_once(second, bus)
        second.end_if_overdue()
        assert await comes_at_once(first, bus)
        first.end()

    anyio.run(run)


def test_whoever_waits_goes_before_the_holder_goes_again(bus):
    order = []

    async def take(adapter, name):
        await adapter.take(bus)
        order.append(name)
        adapter.end()

    async def run():
        holder = GpuLock(lambda: False)
        await holder.take(bus)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(take, GpuLock(lambda: False), "waiter")
            await anyio.sleep(0.05)
            await take(holder, "holder")

    anyio.run(run)
    assert order == ["waiter", "holder"]


def test_a_frozen_holder_costs_one_wait_and_none_if_the_user_is_waiting(bus, monkeypatch):
    monkeypatch.setattr(gpu_lock, "_WAIT_SECONDS", 0.5)

    async def run():
        frozen, patient = GpuLock(lambda: False), GpuLock(lambda: False)
        await frozen.take(bus)
        assert await comes_at_once(GpuLock(lambda: True), bus)
        assert not await comes_at_once(patient, bus)
        await patient.take(bus)
        assert await comes_at_once(patient, bus)
        frozen.end()

    anyio.run(run)
