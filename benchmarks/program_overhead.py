"""What a recorded program costs the host, on each back end. docs/performance.md has the method.

python benchmarks/program_overhead.py out
"""

import argparse
import statistics
import time

import numpy as np

from shadergen.runtime import Runtime

WIDTH = 1024


def microseconds(work, settle, repeats):
    """The medians of the wall clock and of this thread's CPU time. `settle` is not timed."""
    walls, cpus = [], []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.thread_time()
        work()
        cpus.append(time.thread_time() - cpu)
        walls.append(time.perf_counter() - wall)
        settle()
    wall, cpu = (1e6 * statistics.median(each) for each in (walls, cpus))
    return f"{wall:10,.1f} µs, {cpu:10,.1f} µs of CPU"


def chain(gpu, x, gamma, steps):
    """A program in which each step reads the one before, and its last output."""
    program = gpu.program()
    for _ in range(steps):
        x = program.add("rms_norm", x=x, gamma=gamma, epsilon=0.0)["y"]
    program.run()
    return program, x


def measure(gpu, steps, repeats):
    generator = np.random.default_rng(0)
    first, second = generator.standard_normal((2, 1, WIDTH), np.float32)
    scales = generator.uniform(0.999, 1.001, WIDTH).astype(np.float32)
    x, gamma = gpu.upload(first), gpu.upload(scales)
    program, y = chain(gpu, x, gamma, steps)
    gpu.wait()

    def round_trip():
        x.write(second)
        program.run()
        return y.read()

    for what, work, count in (
        ("add, record, first run", lambda: chain(gpu, x, gamma, steps), 3),
        ("run", program.run, repeats),
        ("write, run, read", round_trip, repeats),
    ):
        print(f"  {what:24}{microseconds(work, gpu.wait, count)}")
    alone = sum(step.seconds for step in program.profile())
    print(f"  {'steps timed alone':24}{1e6 * alone:10,.1f} µs on the device")

    x.write(first)
    program.run()
    expected = second * scales.astype(np.float64) ** (steps - 1)
    expected *= scales / np.sqrt(np.mean(expected**2))
    np.testing.assert_allclose(round_trip(), expected, rtol=1e-3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pack", help="a pack that has rms_norm")
    parser.add_argument("--backend", action="append", choices=["vulkan", "webgpu"])
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--repeats", type=int, default=200)
    given = parser.parse_args()
    for backend in given.backend or ["vulkan", "webgpu"]:
        with Runtime(given.pack, backend) as gpu:
            print(f"{backend}: {gpu.device_name}, {given.steps} steps")
            measure(gpu, given.steps, given.repeats)


if __name__ == "__main__":
    main()
