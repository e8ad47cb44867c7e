// Solves Laplace's equation on a plate by Jacobi iteration, in one kernel launch. Each block owns a strip of rows and
// sends its edge rows into the halos of the strips above and below, whichever PE holds them. Neighbours wait only for
// each other, and the host takes no part.
//
//   railyard run -n 4 ./jacobi

#include <cstdio>
#include <railyard/railyard.hpp>
#include <vector>

constexpr int kColumns = 128;  // the first and the last keep their values, as do the plate's outer halos
constexpr int kRows = 8;       // in a strip
constexpr int kStrips = 2;     // on a PE
constexpr int kSweeps = 40;

struct Strip {
  double cells[2][kRows + 2][kColumns];  ///< Sweeps go from one copy to the other. The outer rows are the halos.
  std::uint64_t sweeps_above;            ///< How many sweeps' halos have come from there.
  std::uint64_t sweeps_below;
};

__host__ __device__ double initial(int row, int column) { return (row * 37 + column * column) % 101; }

__host__ __device__ double relaxed(const double* cell) {
  return (cell[-kColumns] + cell[kColumns] + cell[-1] + cell[1]) / 4;
}

__global__ void solve(railyard::Handle job, Strip* strips) {
  Strip& mine = strips[blockIdx.x];
  const int index = job.my_pe() * kStrips + static_cast<int>(blockIdx.x);
  const bool has_above = index > 0;
  const bool has_below = index + 1 < job.n_pes() * kStrips;

  for (std::uint64_t sweep = 0; sweep < kSweeps; ++sweep) {
    // A neighbour that has sent its row has also finished with the halo that this sweep will overwrite.
    if (threadIdx.x == 0) {
      if (has_above) job.wait_until(&mine.sweeps_above, railyard::Compare::ge, sweep);
      if (has_below) job.wait_until(&mine.sweeps_below, railyard::Compare::ge, sweep);
    }
    __syncthreads();

    const int from = static_cast<int>(sweep % 2);
    const int to = 1 - from;
    for (unsigned cell = threadIdx.x; cell < kRows * (kColumns - 2); cell += blockDim.x) {
      const unsigned row = 1 + cell / (kColumns - 2);
      const unsigned column = 1 + cell % (kColumns - 2);
      mine.cells[to][row][column] = relaxed(&mine.cells[from][0][0] + row * kColumns + column);
    }

    if (has_above) {
      Strip& above = strips[(index - 1) % kStrips];
      job.put_signal<railyard::Block>(above.cells[to][kRows + 1], mine.cells[to][1], kColumns,
                                      {&above.sweeps_below, sweep + 1}, (index - 1) / kStrips);
    }
    if (has_below) {
      Strip& below = strips[(index + 1) % kStrips];
      job.put_signal<railyard::Block>(below.cells[to][0], mine.cells[to][kRows], kColumns,
                                      {&below.sweeps_above, sweep + 1}, (index + 1) / kStrips);
    }
  }
}

std::vector<Strip> initial_strips(int pe) {
  std::vector<Strip> strips(kStrips);
  for (int strip = 0; strip < kStrips; ++strip) {
    for (int row = 0; row < kRows + 2; ++row) {
      for (int column = 0; column < kColumns; ++column) {
        const double value = initial((pe * kStrips + strip) * kRows + row, column);
        strips[strip].cells[0][row][column] = strips[strip].cells[1][row][column] = value;
      }
    }
  }
  return strips;
}

/// The whole plate, with its outer halos.
std::vector<double> solve_serially(int rows) {
  std::vector<double> cells((rows + 2) * kColumns);
  for (int i = 0; i < (rows + 2) * kColumns; ++i) cells[i] = initial(i / kColumns, i % kColumns);
  std::vector<double> next = cells;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (int i = kColumns; i < (rows + 1) * kColumns; ++i) {
      if (i % kColumns != 0 && i % kColumns != kColumns - 1) next[i] = relaxed(&cells[i]);
    }
    cells.swap(next);
  }
  return cells;
}

/// Both solutions do the same additions in the same order, so they must agree to the bit.
int count_wrong(const std::vector<Strip>& strips, int pe, int pes) {
  const std::vector<double> serial = solve_serially(pes * kStrips * kRows);
  const double* expected = &serial[(pe * kStrips * kRows + 1) * kColumns];
  int wrong = 0;
  for (const Strip& strip : strips) {
    for (int row = 1; row <= kRows; ++row) {
      for (const double value : strip.cells[kSweeps % 2][row]) wrong += value != *expected++;
    }
  }
  return wrong;
}

int main() try {
  railyard::init();
  const int me = railyard::my_pe();
  const int pes = railyard::n_pes();

  std::vector<Strip> on_host = initial_strips(me);
  auto* const strips = railyard::allocate<Strip>(kStrips);
  railyard::put(strips, on_host.data(), kStrips, me);
  railyard::barrier();

  // The blocks wait on each other, so all must run at once.
  railyard::launch_resident(solve, {.blocks = kStrips, .threads = 64}, railyard::handle(), strips);
  railyard::synchronize();
  railyard::barrier();

  railyard::get(on_host.data(), strips, kStrips, me);
  const int wrong = count_wrong(on_host, me, pes);
  std::printf("jacobi: PE %d of %d compared %d cells with a serial solution after %d sweeps, %d wrong\n", me, pes,
              kStrips * kRows * kColumns, kSweeps, wrong);

  railyard::finalize();
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "jacobi: %s\n", error.what());
  return 1;
}
