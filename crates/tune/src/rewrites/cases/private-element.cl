// Case: Any update of the element, behind a pointer that the kernel moves
// Step:
kernel void k(global const float *in, global float *out, int start, int n) {
    out += start;
    int x = get_global_id(0);
    for (int i = 0; i < n; i++)
        out[x] = out[x] / 2 + in[i];
}
// Case: The store is not always made
// Step:
kernel void k(global const float *in, global float *out, int n) {
    for (int i = 0; i < n; i++)
        if (in[i] > 0)
            out[get_global_id(0)] += 1;
}
// Case: The loop reads another element too
// Step:
kernel void k(global float *out, int n) {
    for (int i = 0; i < n; i++)
        out[get_global_id(0)] += out[i];
}
// Case: The start has another sign than the counter
// Step:
kernel void k(global float *out, int n) {
    for (int i = 0u; i < n; i++)
        out[get_global_id(0)] += i;
}
// Case: Only a component of a vector is updated
// Step:
kernel void k(global float2 *out, int n) {
    for (int i = 0; i < n; i++)
        out[get_global_id(0)].x += i;
}
