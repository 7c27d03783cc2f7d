// Case: Each column gets its own part
// Step: 256
// Groups of one column
kernel void k(global float *a, local float *column, int width) {
    int at = get_global_id(1) * width + get_global_id(0);
    column[get_local_id(1)] = a[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    a[at] = column[0];
}
// Case: Some columns leave before the barrier
// Step:
// Groups of one column
kernel void k(global float *a, local float *column, int width) {
    if (get_global_id(0) >= width) return;
    column[get_local_id(1)] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    a[get_global_id(1) * width + get_global_id(0)] = column[0];
}
// Case: The pointer is constant
// Step:
// Groups of one column
kernel void k(global float *a, local float *const column) {
    column[get_local_id(1)] = a[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    a[get_global_id(0)] = column[0];
}
