// Hashes 64-byte keys with Pearson's method, through a table of 256 entries at program scope.
//
//     clmembench tune examples/lookup.cl --global 1M --local 256 --arg keys=random:64MiB --arg hashes=out:4MiB

#define MIX(n) (((n) * 167 + 13) & 255)
#define MIX4(n) MIX(n), MIX(n + 1), MIX(n + 2), MIX(n + 3)
#define MIX32(n) MIX4(n), MIX4(n + 4), MIX4(n + 8), MIX4(n + 12), MIX4(n + 16), MIX4(n + 20), MIX4(n + 24), MIX4(n + 28)
__constant uint shuffle_of[256] = {MIX32(0), MIX32(32), MIX32(64), MIX32(96), MIX32(128), MIX32(160), MIX32(192), MIX32(224)};

__kernel void hash_keys(__global const uchar *keys, __global uint *hashes)
{
    uint hash = 0;
    for (int i = 0; i < 64; i++)
        hash = shuffle_of[hash ^ keys[i * get_global_size(0) + get_global_id(0)]];
    hashes[get_global_id(0)] = hash;
}
