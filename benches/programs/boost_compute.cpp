// Boost.Compute: sorts, scans, filters and reduces 16M integers.
#define CL_TARGET_OPENCL_VERSION 120
#include <boost/compute.hpp>

#include <random>

#include "result.hpp"

namespace compute = boost::compute;

int main(int count, char **words) {
    const int rounds = count > 1 ? std::atoi(words[1]) : 20;
    const int length = count > 2 ? std::atoi(words[2]) : 1 << 24;
    std::vector<unsigned> on_host(length);
    std::generate(on_host.begin(), on_host.end(), std::mt19937(1));
    const compute::vector<unsigned> numbers(on_host.begin(), on_host.end());
    compute::vector<unsigned> sorted(length);
    compute::vector<unsigned> sums(length);

    const auto work = [&](int turns) {
        std::vector<double> digest(3);
        for (int turn = 0; turn < turns; turn++) {
            compute::copy(numbers.begin(), numbers.end(), sorted.begin());
            compute::sort(sorted.begin(), sorted.end());
            compute::inclusive_scan(sorted.begin(), sorted.end(), sums.begin());
            const auto end = compute::copy_if(sums.begin(), sums.end(), sorted.begin(), compute::_1 % 3 == 0);
            unsigned total = 0;
            compute::reduce(sorted.begin(), end, &total);
            digest[0] += total;
            digest[1] += end - sorted.begin();
            digest[2] += compute::max_element(sums.begin(), sums.end()).read(compute::system::default_queue());
        }
        return digest;
    };
    work(1);
    timed([&] { return work(rounds); });
}
