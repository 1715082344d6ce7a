"""`Tensor.start_read`, which gives the values from before any later work."""

import numpy as np
import pytest

from shadergen.runtime import Runtime, ShadergenError

VALUES = np.arange(24, dtype=np.float32).reshape(4, 6)


def test_a_loop_reads_each_run_while_the_next_is_queued(library_pack):
    with Runtime(library_pack, "vulkan", validate=True) as gpu:
        x, y = gpu.empty((1, 4)), gpu.empty((1, 4))
        step = gpu.program()
        step.add("binary", a=x, b=x, y=y)
        # This is more rounds than the queue holds before it must wait and reuse its memory.
        for count in range(1, 100):
            pending = y.start_read()
            x.write(np.full((1, 4), count, np.float32))
            step.run()
            assert pending().tolist() == [[2 * (count - 1)] * 4]


def test_reads_may_be_taken_in_any_order_twice_or_never(gpu):
    tensor = gpu.upload(VALUES)
    whole, _, part = tensor.start_read(), tensor.start_read(), tensor[1:3, 1:].start_read()
    tensor.write(-VALUES)
    assert np.array_equal(tensor.read(), -VALUES)
    gpu.upload(np.ones(4096, np.float32)).read()
    whole()[:] = 0
    assert np.array_equal(part(), VALUES[1:3, 1:]) and np.array_equal(whole(), VALUES)
    assert tensor[:0].start_read()().shape == (0, 6)


def test_a_read_that_outlives_its_runtime_is_refused(library_pack):
    with Runtime(library_pack, "vulkan", validate=True) as gpu:
        pending = gpu.upload(VALUES).start_read()
    with pytest.raises(ShadergenError, match="this Runtime is closed"):
        pending()
