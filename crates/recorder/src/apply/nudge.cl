// This goes before a replacement's source too. It works on bits, so that no build option changes what it does.
__kernel void clmembench_nudge(__global uchar *clmembench_data, ulong clmembench_elements, ulong clmembench_stride,
                               ulong clmembench_offset, ulong clmembench_bytes, ulong clmembench_seed)
{
    ulong clmembench_element = get_global_id(0);
    ulong clmembench_at = clmembench_element * clmembench_stride + clmembench_offset;
    ulong clmembench_coin = (clmembench_at ^ clmembench_seed << 48) * 0x9E3779B97F4A7C15UL;
    clmembench_coin = (clmembench_coin ^ clmembench_coin >> 32) * 0x9E3779B97F4A7C15UL;
    if (clmembench_element >= clmembench_elements || clmembench_coin >> 63)
        return;

    ulong clmembench_bits = 0;
    for (uint clmembench_byte = 0; clmembench_byte < clmembench_bytes; clmembench_byte++)
        clmembench_bits |= (ulong)clmembench_data[clmembench_at + clmembench_byte] << 8 * clmembench_byte;
    int clmembench_digits = clmembench_bytes == 2 ? 10 : clmembench_bytes == 4 ? 23 : 52;
    int clmembench_width = 8 * (int)clmembench_bytes - 1 - clmembench_digits;
    int clmembench_biased = (int)(clmembench_bits >> clmembench_digits) & ((1 << clmembench_width) - 1);
    int clmembench_exponent = clmembench_biased - ((1 << (clmembench_width - 1)) - 1);
    ulong clmembench_one = 1UL << clmembench_digits;
    ulong clmembench_significand = (clmembench_bits & (clmembench_one - 1)) + (clmembench_biased ? clmembench_one : 0);

    // A whole number stays, and so does what is not finite.
    if (clmembench_exponent >= clmembench_digits ||
        (clmembench_exponent >= 0 && (clmembench_significand & ((clmembench_one >> clmembench_exponent) - 1)) == 0))
        return;
    clmembench_bits -= clmembench_significand >> (clmembench_bytes == 2 ? 9 : 22);
    for (uint clmembench_byte = 0; clmembench_byte < clmembench_bytes; clmembench_byte++)
        clmembench_data[clmembench_at + clmembench_byte] = (uchar)(clmembench_bits >> 8 * clmembench_byte);
}
