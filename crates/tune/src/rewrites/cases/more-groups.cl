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
