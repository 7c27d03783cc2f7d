// Case: Neighbours stay together in a group
// Step: 256 work-items
// One dimension
kernel void k(global const int *in, global int *out, int n) {
    int x = get_global_id(0), count = 0;
    for (int i = 0; i < n; i++)
        count += in[i * 1000 + x] > 0;
    out[x] = count;
}
// Case: A loop in a helper whose value is stored
// Step: 128 work-items
// One dimension
float integral(float x, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += sin(x * i);
    return sum;
}
kernel void k(global float *a, int n) {
    float x = a[get_global_id(0)];
    a[get_global_id(0)] = integral(x, n);
}
// Case: Each iteration needs the one before
// Step:
// One dimension
kernel void k(global float *a, int n) {
    float x = a[get_global_id(0)];
    for (int i = 0; i < n; i++)
        x = x * x + 1;
    a[get_global_id(0)] = x;
}
