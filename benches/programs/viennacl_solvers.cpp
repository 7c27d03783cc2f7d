// ViennaCL: conjugate gradients, and BiCGStab with a Jacobi preconditioner, on a 3D Poisson matrix.
#define VIENNACL_WITH_OPENCL
#define CL_TARGET_OPENCL_VERSION 120
#include <viennacl/compressed_matrix.hpp>
#include <viennacl/linalg/bicgstab.hpp>
#include <viennacl/linalg/cg.hpp>
#include <viennacl/linalg/jacobi_precond.hpp>
#include <viennacl/vector.hpp>

#include "result.hpp"

namespace linalg = viennacl::linalg;
using Matrix = viennacl::compressed_matrix<double>;

static void fill_poisson(Matrix &matrix, int side) {
    const int rows = side * side * side;
    std::vector<unsigned> starts{0};
    std::vector<unsigned> columns;
    std::vector<double> values;
    for (int row = 0; row < rows; row++) {
        for (int step : {-side * side, -side, -1, 0, 1, side, side * side}) {
            const int next = step == 0 ? 0 : row / std::abs(step) % side + (step > 0 ? 1 : -1);
            if (next >= 0 && next < side) {
                columns.push_back(row + step);
                values.push_back(step == 0 ? 6 : -1);
            }
        }
        starts.push_back(columns.size());
    }
    matrix.set(starts.data(), columns.data(), values.data(), rows, rows, columns.size());
}

int main(int count, char **words) {
    const int iterations = count > 1 ? std::atoi(words[1]) : 300;
    const int side = count > 2 ? std::atoi(words[2]) : 160;
    Matrix matrix;
    fill_poisson(matrix, side);
    std::vector<double> on_host(matrix.size1());
    for (unsigned row = 0; row < on_host.size(); row++)
        on_host[row] = 1 + (row * 2654435761u >> 24) / 256.0;
    viennacl::vector<double> right(on_host.size());
    viennacl::copy(on_host, right);
    const linalg::jacobi_precond<Matrix> jacobi(matrix, linalg::jacobi_tag());

    const auto work = [&](int steps) {
        viennacl::vector<double> by_cg(right.size());
        for (int turn = 0; turn < 3; turn++)
            by_cg = linalg::solve(matrix, right, linalg::cg_tag(1e-30, steps));
        const viennacl::vector<double> by_bicgstab =
            linalg::solve(matrix, right, linalg::bicgstab_tag(1e-30, steps), jacobi);
        return std::vector<double>{linalg::norm_2(by_cg), linalg::norm_2(by_bicgstab)};
    };
    work(2);
    timed([&] { return work(iterations); });
}
