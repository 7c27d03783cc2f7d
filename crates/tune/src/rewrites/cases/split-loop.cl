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
// Case: A minimum that keeps its index
// Step: 128 work-items
// One dimension
kernel void k(global const float *points, global int *nearest, int n) {
    float x = points[get_global_id(0)], best = INFINITY;
    int at = -1;
    for (int i = 0; i < n; i++) {
        float distance = fabs(points[i] - x);
        if (distance < best) {
            best = distance;
            at = i;
        }
    }
    nearest[get_global_id(0)] = at;
}
// Case: An unsigned counter breaks ties as an unsigned number
// Step: 128 work-items
// One dimension
kernel void k(global const int *costs, global ulong *cheapest, int n) {
    int best = INT_MAX;
    ulong first = (ulong)LONG_MAX - 9, at = 0;
    for (ulong i = first; i < first + n; i++) {
        if (costs[i - first] < best) {
            best = costs[i - first];
            at = i;
        }
    }
    cheapest[get_global_id(0)] = at;
}
// Case: What is kept with a minimum may not come from the one before
// Step:
// One dimension
kernel void k(global const int *costs, global int *out, int n) {
    int best = INT_MAX, second = INT_MAX;
    for (int i = 0; i < n; i++)
        if (costs[i] < best) {
            second = best;
            best = costs[i];
        }
    out[get_global_id(0)] = second;
}
// Case: Several groups each add their part to the output
// Step: 2048 work-items
// One dimension
kernel void k(global const int *in, global int *out, global int *top, int n) {
    int x = get_global_id(0), count = 0, most = INT_MIN;
    for (int i = 0; i < n; i++) {
        count += in[i * 1000 + x] > 0;
        most = max(most, in[i * 1000 + x]);
    }
    out[x] += count;
    atomic_max(top, most);
}
// Case: A whole sum that is stored takes one group
// Step: 2048 work-items
// One dimension
kernel void k(global const int *in, global int *out, int n) {
    int x = get_global_id(0), count = 0;
    for (int i = 0; i < n; i++)
        count += in[i * 1000 + x] > 0;
    out[x] = count;
}
// Case: So does one whose first value each group would add
// Step: 2048 work-items
// One dimension
kernel void k(global const int *in, global int *out, int n) {
    int x = get_global_id(0), count = 1;
    for (int i = 0; i < n; i++)
        count += in[i * 1000 + x] > 0;
    out[x] += count;
}
// Case: And so does one whose atomic would be the source's own function
// Step: 2048 work-items
// One dimension
void __attribute__((overloadable)) atomic_add(global int *to, int value) { *to = value; }
kernel void k(global const int *in, global int *out, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += in[i];
    out[get_global_id(0)] += sum;
}
