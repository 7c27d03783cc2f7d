// Case: Work-items that only take turns need no promise
// Step: groups of 64
// One dimension
kernel void k(global float *rows, int n) {
    for (int i = get_local_id(0); i < n; i += get_local_size(0))
        rows[get_group_id(0) * n + i] *= 2;
}
// Case: An argument and an array grow with the group, and a table that a loop clears does not
// Step: groups of 64
// One dimension
kernel void k(global float *out, local float *given) {
    local float parts[8], table[256];
    int lane = get_local_id(0);
    for (int i = lane; i < 256; i += get_local_size(0))
        table[i] = i;
    parts[lane] = given[lane] = lane;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane == 0)
        out[get_group_id(0)] = parts[0] + given[0] + table[9];
}
// Case: A test is written for one size
// Step:
// One dimension
kernel void k(global float *out, local float *parts) {
    parts[get_local_id(0)] = get_local_size(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) < 4)
        out[get_group_id(0)] = parts[0];
}
// Case: Each group has a result for its own elements
// Step:
// One dimension
kernel void k(global const float *in, global float *out, local float *parts) {
    parts[get_local_id(0)] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_group_id(0)] = parts[get_local_size(0) - 1];
}
