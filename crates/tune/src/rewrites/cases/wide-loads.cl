// Case: Rows with a bound, which have to be whole vectors
// Step: 8 adjacent
kernel void k(global const uchar *in, global uchar *out, int width) {
    int x = get_global_id(0), at = get_global_id(1) * width + x;
    if (x >= width) return;
    out[at] += in[at] / 2;
}
// Case: A store that the data decides stays as it is
// Step: 4 adjacent
// One dimension
kernel void k(global const uchar *in, global uchar *out) {
    if (in[get_global_id(0)] > 9)
        out[get_global_id(0)] = 1;
}
// Case: The elements are not aligned
// Step:
// One dimension
kernel void k(global uchar *a) { a[get_global_id(0) + 1] += 1; }
// Case: An unsigned range has two edges
// Step: 4 adjacent
// One dimension
kernel void k(global uchar *a, uint low, uint length) {
    uint at = get_global_id(0);
    if (at - low < length)
        a[at] = 1;
}
// Case: The vector's name is a macro
// Step: 4 adjacent
// One dimension
#define uchar4 int
kernel void k(global uchar *a) { a[get_global_id(0)] += 1; }
