"""A pyopencl program for `capture` to watch. Its first argument names what it does."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pyopencl as cl

F = cl.mem_flags
CONTEXT = cl.create_some_context(interactive=False)
QUEUE = cl.CommandQueue(CONTEXT)

AXPY = """
__kernel void axpy(__global const float *x, __global float *y, float a, int n, int taps)
{
    int i = get_global_id(0);
    if (i < n)
        for (int t = 0; t < taps; t++)
            y[i] += a * x[i];
}"""

KINDS = """
#include "outer.h"
typedef struct { float scale; int shift; } options;
__kernel void resample(read_only image2d_t from, write_only image2d_t to, sampler_t sampler)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, GAIN * read_imagef(from, sampler, convert_float2(at) / 7.0f));
}
__kernel void reverse(__global const int *from, __global int *to, __local int *tile,
                      options given, __global int *unused)
{
    tile[get_local_id(0)] = from[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    to[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)] + given.shift + BIAS;
}
__kernel void halves(__global const int *whole, __global int *upper)
{
    upper[get_global_id(0)] = whole[get_global_id(0)] + whole[get_global_id(0) + 256];
}"""


def buffer(values, flags=F.READ_WRITE):
    return cl.Buffer(CONTEXT, flags | F.COPY_HOST_PTR, hostbuf=values)


def floats(count):
    return buffer(np.arange(count, dtype=np.float32))


def total(memory, dtype=np.float32):
    values = np.empty(memory.size // 4, dtype)
    cl.enqueue_copy(QUEUE, values, memory)
    return values.sum(dtype=np.float64)


def axpy(program=None):
    kernel = cl.Kernel(program or cl.Program(CONTEXT, AXPY).build(), "axpy")
    kernel.set_scalar_arg_dtypes([None, None, np.float32, np.int32, np.int32])
    return kernel


def repeats():
    """Three distinct launches, of which one passes a buffer twice."""
    kernel, x, y = axpy(), floats(4096), floats(4096)
    for _ in range(20):
        kernel(QUEUE, (4096,), (64,), x, y, 0.5, 4000, 3)
    event = kernel(QUEUE, (64,), (64,), x, y, 0.5, 50, 3)
    kernel(QUEUE, (64,), (64,), y, y, 0.5, 50, 3)
    print(total(y), QUEUE.properties, kernel.program.get_build_info(CONTEXT.devices[0], 0x1182))
    try:
        print(event.profile.start)
    except cl.RuntimeError as error:
        print(error.code)


def kinds():
    """Every kind of argument, and headers that are gone when the program ends."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sub").mkdir()
        Path(folder, "outer.h").write_text('#include "sub/inner.h"\n')
        Path(folder, "sub", "inner.h").write_text("#define GAIN 2.0f\n")
        program = cl.Program(CONTEXT, KINDS).build(["-I", folder, "-D", "BIAS=3"])
    rgba = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
    pixels = np.arange(8 * 16 * 4, dtype=np.float32).reshape(8, 16, 4)
    source = cl.create_image(CONTEXT, F.READ_ONLY | F.COPY_HOST_PTR, rgba, (16, 8), hostbuf=pixels)
    target = cl.create_image(CONTEXT, F.WRITE_ONLY, rgba, (16, 8))
    sampler = cl.Sampler(CONTEXT, True, cl.addressing_mode.REPEAT, cl.filter_mode.LINEAR)
    program.resample(QUEUE, (16, 8), None, source, target, sampler)

    numbers = np.arange(512, dtype=np.int32)
    hidden, whole = buffer(numbers, F.HOST_NO_ACCESS), buffer(numbers)
    given = np.array([(1.5, 7)], dtype=[("scale", np.float32), ("shift", np.int32)])[0]
    upper, tile = whole.get_sub_region(1024, 1024), cl.LocalMemory(64)
    program.reverse(QUEUE, (128,), (16,), hidden, upper, tile, given, None, global_offset=(16,))
    program.halves(QUEUE, (256,), None, whole, upper)
    print(total(whole, np.int32))


def crowd():
    """Threads with a queue each, a child process, and a launch that waits for the host."""
    program = cl.Program(CONTEXT, AXPY).build()

    def work():
        unordered = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
        queue, kernel = cl.CommandQueue(CONTEXT, properties=unordered), axpy(program)
        x, y = floats(64), floats(64)
        for _ in range(10):
            kernel(queue, (64,), (64,), x, y, 1, 64, 1).wait()

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    subprocess.run([sys.executable, __file__, "steps", "1"], check=True)
    gate, x, y = cl.UserEvent(CONTEXT), floats(64), floats(64)
    axpy(program)(QUEUE, (64,), (64,), x, y, 2, 64, 1, wait_for=[gate])
    gate.set_status(cl.command_execution_status.COMPLETE)
    print(total(y))


def steps(count, elements="64"):
    """A new value in every launch, and another in the last. It ends without cleaning up."""
    kernel, x, y = axpy(), floats(int(elements)), floats(int(elements))
    for step in range(1, int(count) + 1):
        kernel(QUEUE, (64,), (64,), x, y, step, 64, 2 if step == 100 else 1)
    print(total(y), flush=True)
    os._exit(0)


def binary(path):
    """Caches its binary in a file."""
    if not Path(path).exists():
        Path(path).write_bytes(cl.Program(CONTEXT, AXPY).build().binaries[0])
    program = cl.Program(CONTEXT, CONTEXT.devices, [Path(path).read_bytes()]).build()
    x, y = floats(64), floats(64)
    axpy(program)(QUEUE, (64,), (64,), x, y, 2, 64, 1)
    print(total(y))


def unusual():
    """Shared virtual memory, and a program that is linked from two units."""
    shared = cl.SVM(cl.csvm_empty(CONTEXT, 64, np.float32))
    x, y = floats(64), floats(64)
    axpy()(QUEUE, (64,), (64,), x, shared, 2, 64, 1).wait()
    units = [
        "float twice(float x) { return 2 * x; }",
        "float twice(float); __kernel void linked(__global float *y) { y[1] = twice(y[1]); }",
    ]
    compiled = [cl.Program(CONTEXT, unit).compile() for unit in units]
    cl.link_program(CONTEXT, compiled).linked(QUEUE, (1,), (1,), y)
    print(total(y))


def slow():
    """A kernel that is far faster once `unit` is known."""
    source = """
    __kernel void digits(__global const uint *keys, __global uint *sums, uint unit)
    {
        uint key = keys[get_global_id(0)];
        for (int i = 0; i < 64; i++)
            key = key / unit + key % unit + i;
        sums[get_global_id(0)] = key;
    }"""
    kernel = cl.Program(CONTEXT, source).build().digits
    keys, sums = buffer(np.arange(8192, dtype=np.uint32)), floats(8192)
    for count in [8192, 8192, 8192, 64]:
        kernel(QUEUE, (count,), (64,), keys, sums, np.uint32(1))
    print(total(sums, np.uint32))


def shade(*changes: str, group: tuple[int, int] = (1, 1)) -> None:
    """A 2D kernel with a table and a header in a new folder. Each change makes one more launch."""
    source = """
    #include "gain.h"
    __constant float RAMP[4] = {1, 2, 3, 5};
    __kernel void shade(__global const float *from, __global float *to, int width)
    {
        int at = get_global_id(0) * width + get_global_id(1);
        to[at] = GAIN * from[at] + RAMP[at % 4];
    }"""

    def build(gain: float) -> cl.Kernel:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "gain.h").write_text(f"#define GAIN {gain}f\n")
            return cl.Program(CONTEXT, source).build(["-I", folder]).shade

    kernel, image = build(0.5), floats(64 * 64)
    for change in ["", *changes]:
        result = image if change == "in-place" else floats(64 * 64)
        size = (9, 30) if change == "smaller" else (32, 64)
        offset = (3, 2) if change == "smaller" else None
        own = build(0.25) if change == "header" else kernel
        own(QUEUE, size, group, image, result, np.int32(64), global_offset=offset)
        print(total(result))


def shade_in_groups() -> None:
    shade(group=(32, 1))


def mirror(*more_bytes: str) -> None:
    """A linked kernel with a `__local` argument, on a sub-buffer and its parent."""
    source = """
    __kernel void mirror(__global const float *whole, __global float *upper, __local float *tile)
    {
        int i = get_local_id(0);
        tile[32 * i] = whole[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        upper[get_global_id(0)] += tile[32 * (31 - i)];
    }"""
    unit, whole = cl.Program(CONTEXT, source).compile(), floats(512)
    kernel = cl.link_program(CONTEXT, [unit]).mirror
    for tile_bytes in [4096, *map(int, more_bytes)]:
        upper = whole.get_sub_region(1024, 1024)
        kernel(QUEUE, (256,), (32,), whole, upper, cl.LocalMemory(tile_bytes))
        print(total(whole))


def stripes() -> None:
    """Writes every other row of an image."""
    source = """
    __kernel void stripes(write_only image2d_t to)
    {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        if (at.y % 2 == 0)
            write_imagef(to, at, (float4)(1 + at.x));
    }"""
    rgba = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
    pixels = np.zeros((32, 64, 4), np.float32)
    image = cl.create_image(CONTEXT, F.READ_WRITE | F.COPY_HOST_PTR, rgba, (64, 32), hostbuf=pixels)
    cl.Program(CONTEXT, source).build().stripes(QUEUE, (64, 32), (1, 1), image)
    cl.enqueue_copy(QUEUE, pixels, image, origin=(0, 0), region=(64, 32))
    print(pixels.sum())


def row_sums() -> None:
    """A row for each work-item."""
    source = """
    __kernel void row_sums(__global const int *rows, __global int *sums)
    {
        int sum = 0;
        for (int column = 0; column < 64; column++)
            sum += rows[get_global_id(0) * 64 + column];
        sums[get_global_id(0)] = sum;
    }"""
    rows, sums = buffer(np.arange(64 * 64, dtype=np.int32)), floats(64)
    cl.Program(CONTEXT, source).build().row_sums(QUEUE, (64,), (32,), rows, sums)
    print(total(sums, np.int32))


def reports(how: str, *levels: str) -> None:
    """A kernel that prints or stores the time, but only at a level over 0."""
    report = {"prints": 'printf("high")', "stamps": "times[0] = __builtin_readcyclecounter()"}[how]
    source = f"""
    __constant int GAINS[4] = {{1, 2, 3, 4}};
    __kernel void reports(__global int *counts, __global ulong *times, __global const int *level)
    {{
        for (int step = 0; step < 64; step++)
            counts[get_global_id(0)] += GAINS[step & 3] * step * get_global_id(0);
        if (*level > 0 && get_global_id(0) == 0)
            {report};
    }}"""
    counts, times = buffer(np.zeros(64, np.int32)), buffer(np.zeros(1, np.uint64))
    kernel = cl.Program(CONTEXT, source).build().reports
    for level in levels:
        kernel(QUEUE, (64,), (32,), counts, times, buffer(np.array([int(level)], np.int32)))
    print(total(counts, np.int32))


def differences() -> None:
    """Sums of floats, some of which nearly cancel."""
    source = """
    __kernel void differences(__global const float *rows, __global float *sums)
    {
        float sum = 0;
        for (int column = 0; column < 64; column++)
            sum += rows[get_global_id(0) * 64 + column];
        sums[get_global_id(0)] = sum;
    }"""
    values = np.random.default_rng(1).normal(size=(64, 64)).astype(np.float32)
    values[::8] -= values[::8].mean(axis=1, keepdims=True)
    rows, sums = buffer(values), floats(64)
    kernel = cl.Kernel(cl.Program(CONTEXT, source).build(), "differences")
    for _ in range(4):
        kernel(QUEUE, (64,), (32,), rows, sums)
    found = np.empty(64, np.float32)
    cl.enqueue_copy(QUEUE, found, sums)
    print(found.tobytes().hex())


def nudged(path: str) -> None:
    """Runs the kernel with which `apply` nudges inputs, on floats that are not aligned."""
    kernel = cl.Kernel(cl.Program(CONTEXT, Path(path).read_text()).build(), "clmembench_nudge")
    for kind, last_bit in [("f2", 2**-10), ("f4", 2**-23), ("f8", 2**-23)]:
        staying = [0, -0.0, 1, -3, 1000, 60000, np.inf, -np.inf] * 16
        fractions = (np.arange(-200, 200) + 0.25) * 2.0 ** -(np.arange(400) % 8)
        before = np.ones(len(staying) + len(fractions), [("tag", "u1"), ("value", kind)])
        before["value"] = [*staying, *fractions]
        data = buffer(before)
        layout = [len(before), before.itemsize, 1, before.itemsize - 1, 0]
        kernel(QUEUE, (1024,), None, data, *map(np.uint64, layout))
        after = np.empty_like(before)
        cl.enqueue_copy(QUEUE, after, data)
        assert after[: len(staying)].tobytes() == before[: len(staying)].tobytes()
        assert (after["tag"] == 1).all()
        steps = (1 - after["value"][len(staying) :] / fractions) / last_bit
        assert 150 < np.count_nonzero(steps) < 250
        assert all(0.5 < step <= 2.001 for step in steps if step), steps


def secrets() -> None:
    """Its source names more files than it includes, and its binary is saved."""
    for name in ["used.h", "beside.h", "named.key", "skipped.h", "other_device.h"]:
        Path(name).write_text("#define GAIN 2\n" if name == "used.h" else "// hunter2\n")
    source = """
    #define HEADER "used.h"
    #define KEY "named.key"
    #include HEADER
    #if 0
    #include "skipped.h"
    #elif !defined(__OPENCL_VERSION__)
    #include "other_device.h"
    #endif
    __kernel void gain(__global float *out) { out[get_global_id(0)] *= GAIN; }"""
    program = cl.Program(CONTEXT, source).build("-I .")
    assert program.binaries
    cl.Kernel(program, "gain")(QUEUE, (64,), None, floats(64))
    QUEUE.finish()


def two_sizes() -> None:
    """Many launches of one size, and one of another."""
    kernel, x, y = axpy(), floats(64), floats(64)
    for count in [63] * 500 + [13]:
        kernel(QUEUE, (count,), (1,), x, y, 0.5, 64, 100)
    print(total(y))


def strides(*lengths: str) -> None:
    """Few work-items that stride over their data, in place."""
    source = """
    __kernel void strides(__global int *to, __global const int *from, int length)
    {
        for (int at = get_global_id(0); at < length; at += get_global_size(0))
            to[at] = 3 * from[at] + at;
    }"""
    kernel = cl.Kernel(cl.Program(CONTEXT, source).build(), "strides")
    values = buffer(np.arange(20000, dtype=np.int32))
    for length in lengths:
        kernel(QUEUE, (64,), (32,), values, values, np.int32(length))
        print(total(values, np.int32))


def stepping(names: list[str], steps: list[int], elements: int) -> None:
    """Launches a kernel of each name three times, with so many steps for each element."""
    source = """
    __kernel void NAME(__global uint *values, int steps)
    {
        for (int step = 0; step < steps; step++)
            values[get_global_id(0)] = values[get_global_id(0)] / 3 * 7 + step;
    }"""
    program = cl.Program(CONTEXT, "".join(source.replace("NAME", name) for name in names)).build()
    for seed, (name, count) in enumerate(zip(names, steps, strict=True)):
        kernel = cl.Kernel(program, name)
        values = buffer(np.random.default_rng(seed).integers(1000, size=elements, dtype=np.uint32))
        for _ in range(3):
            kernel(QUEUE, (elements,), (64,), values, np.int32(count)).wait()


def cheap_then_hot() -> None:
    stepping(["first", "second", "third", "hot"], [1, 1, 1, 400], 1 << 18)


def many_kernels() -> None:
    stepping([f"a_kernel_with_a_rather_long_name_of_step_{at}" for at in range(45)], [1] * 45, 64)


def waits():
    x, y = floats(64), floats(64)
    axpy()(QUEUE, (64,), (64,), x, y, 2, 64, 1).wait()
    print("waiting", flush=True)
    time.sleep(600)


globals()[sys.argv[1]](*sys.argv[2:])
