// Maps 12-bit samples through a tone curve. Neighbouring work-items read unrelated entries of it.
//
//     clmembench tune examples/lookup.cl --global 1M --arg samples=random:8MiB:0..4096 \
//         --arg curve=random:16KiB --arg mapped=out:16MiB --arg count=4194304

__kernel void map_tones(__global ushort *samples,
                        __global float *curve,
                        __global float *mapped,
                        uint count)
{
    for (uint i = get_global_id(0); i < count; i += get_global_size(0))
        mapped[i] = curve[samples[i]];
}
