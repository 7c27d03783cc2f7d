// Case: A buffer may be updated in place
// Step: 16 times
// One dimension
kernel void k(global float *out, global const float *in, int n, int out_step, int in_step) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        out[i * out_step] = 2 * in[i * in_step];
}
// Case: A spelled-out size, and a sum that goes to an atomic
// Step: 4 times
// One dimension
kernel void k(global const int *in, global int *total, int n) {
    int all = get_local_size(0) * get_num_groups(0), sum = 0;
    for (int i = get_global_id(0); i < n; i += all)
        sum += in[i];
    atomic_add(total, sum);
}
// Case: Each work-item stores its own sum
// Step:
// One dimension
kernel void k(global const int *in, global int *sums, int n) {
    int sum = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        sum += in[i];
    sums[get_global_id(0)] = sum;
}
// Case: An iteration reads what a later one of the same work-item may store
// Step:
// One dimension
kernel void k(global float *a, int n, int gap) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        a[i] = a[i + gap];
}
// Case: A start below zero would end an unsigned loop at once
// Step:
// One dimension
kernel void k(global int *out, uint n, int shift) {
    for (int i = get_global_id(0) + shift; i < n; i += get_global_size(0))
        out[i + 64] = 1;
}
// Case: A `while` that ends with its step
// Step: 16 times
// One dimension
kernel void k(global float *out, global const float *in, int n) {
    int i = get_global_id(0);
    while (i < n) {
        out[i] = 2 * in[i];
        i += get_global_size(0);
    }
}
// Case: A `for` whose counter is declared before it
// Step: 16 times
// One dimension
kernel void k(global float *out, global const float *in, int n) {
    size_t i = get_global_id(0), all = get_global_size(0);
    for (; i < n; i += all)
        out[i] = 2 * in[i];
}
// Case: After its step, the counter of a `while` depends on the launch's size
// Step:
// One dimension
kernel void k(global int *out, int n) {
    int i = get_global_id(0);
    while (i < n) {
        i += get_global_size(0);
        out[i] = 1;
    }
}
// Case: So does the counter's last value
// Step:
// One dimension
kernel void k(global int *out, global int *last, int n) {
    int i = get_global_id(0);
    while (i < n) {
        out[i] = 1;
        i += get_global_size(0);
    }
    atomic_max(last, i);
}
// Case: A `do` makes an iteration for every work-item, even past the end
// Step:
// One dimension
kernel void k(global int *out, int n) {
    int i = get_global_id(0);
    do {
        out[i] = 1;
        i += get_global_size(0);
    } while (i < n);
}
// Case: An iteration has several neighbouring elements
// Step: 16 times
// One dimension
kernel void k(global float *xyz, global const float *in, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
        xyz[3 * i] = in[3 * i + 1];
        xyz[3 * i + 2] += xyz[3 * i];
    }
}
// Case: An iteration has a row, which an inner loop walks
// Step: 16 times
// One dimension
kernel void k(global float *out, global const float *in, int n, int width) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        for (int c = 0; c < width; c++)
            out[i * width + c] = in[c];
}
// Case: An iteration has an element in each plane
// Step: 16 times
// One dimension
kernel void k(global float *planes, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        planes[2 * n + i] = planes[i] + planes[n + i];
}
// Case: A row reaches into the next
// Step:
// One dimension
kernel void k(global float *out, int n, int width) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        for (int c = 0; c <= width; c++)
            out[i * width + c] += 1;
}
// Case: A row's width is a macro, its start is in a variable, and the step is spelled out
// Step: 16 times
// One dimension
#define CHANNELS 3
kernel void k(global float *pixels, int n) {
    int i = get_global_id(0);
    while (i < n) {
        int at = CHANNELS * i;
        pixels[at + 2] = pixels[at];
        i = i + get_global_size(0);
    }
}
// Case: Rows have a pitch of their own
// Step: 16 times
// One dimension
kernel void k(global float *out, int n, int width, int pitch) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        for (int c = 0; c < width; c++)
            out[i * pitch + c] = c;
}
// Case: The loop starts elsewhere each time
// Step:
// One dimension
kernel void k(global int *out, int n) {
    for (int pass = 0; pass < 4; pass++)
        for (int i = get_global_id(0) + 64 * pass; i < n; i += get_global_size(0))
            out[i] = out[i] * 3 + pass;
}
// Case: Two loops have atomics whose order matters
// Step:
// One dimension
kernel void k(global int *out, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        atomic_add(&out[i], 5);
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        atomic_max(&out[i + 64], 3);
}
// Case: An unsigned test does not show that an index is at least zero
// Step:
// One dimension
kernel void k(global int *out, global const int *in, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
        int c = in[i];
        if (c >= 0u && c < 2) out[2 * i + c] = 1;
    }
}
// Case: Nor does a signed test bound unsigned data
// Step:
// One dimension
kernel void k(global int *out, global const uint *in, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
        uint loaded = in[i];
        int c = loaded;
        if (c < 2) out[2 * i + c] = 1;
    }
}
// Case: Under a test, a stride of zero is no race
// Step: 16 times
// One dimension
kernel void k(global int *out, int n, int stride) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        if (i % 64 == 0) out[i * stride] *= 3;
}
// Case: A macro has another value at its second use
// Step:
// One dimension
#define GAP 0
kernel void k(global int *out, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
        out[i + GAP] = 1;
#undef GAP
#define GAP 64
        out[i + GAP] = 2;
    }
}
// Case: An atomic whose scope is the group
// Step: 4 times
// One dimension
kernel void k(global const int *in, global atomic_int *total, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        atomic_fetch_add_explicit(total, in[i], memory_order_relaxed, memory_scope_work_group);
}
// Case: One whose scope is the device
// Step: 4 times
// One dimension
kernel void k(global const int *in, global atomic_int *total, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        atomic_fetch_add_explicit(total, in[i], memory_order_relaxed, memory_scope_device);
}
