"""Waits for a kernel that spins for 20 s."""
import cupy

SOURCE = """
extern "C" __global__ void spin() {
    for (long long start = clock64(); clock64() - start < 40000000000ll;) {}
}
"""
cupy.RawKernel(SOURCE, "spin", options=("-lineinfo",))((1,), (32,), ())
print("launched", flush=True)
cupy.cuda.Device().synchronize()  # mark: wait
