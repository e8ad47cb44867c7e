// What 0.2 added to the native API: collectives of grids and streams, 16-bit floats, registration and counters.

#include <cstdlib>
#include <railyard/railyard.hpp>
#include <vector>

#include "check.h"

namespace {

using railyard::BFloat16;
using railyard::Half;

constexpr std::size_t kPes = 4;

__global__ void sum_in_grid(railyard::Handle job, Half* to, const Half* from) {
  job.reduce<railyard::WholeGrid>(job.world(), to, from, 1, railyard::Sum());
}

void use_a_grid(int me) {
  auto* const halves = railyard::allocate<Half>(2);
  halves[0] = Half(static_cast<float>(me) + 0.5F);
  railyard::launch_resident(sum_in_grid, {.blocks = 2, .threads = 4}, railyard::handle(), halves + 1, halves);
  railyard::synchronize();
  CHECK(static_cast<float>(halves[1]) == 8.0F);
}

void use_a_stream(int me) {
  const railyard::Stream stream;
  const railyard::OnStream on(stream);
  const railyard::Team world = railyard::world();
  auto* const from = railyard::allocate<BFloat16>(kPes);
  auto* const to = railyard::allocate<BFloat16>(kPes);
  auto* const shares = railyard::allocate<std::size_t>(3 * kPes);
  for (std::size_t pe = 0; pe < kPes; ++pe) {
    from[pe] = BFloat16(static_cast<float>(me));
    shares[pe] = pe;
    shares[kPes + pe] = pe;
    shares[2 * kPes + pe] = 1;
  }
  const auto expect = [&](int index, float value) {
    railyard::synchronize(stream);
    CHECK(static_cast<float>(to[index]) == value);
    to[index] = BFloat16(-1.0F);
  };
  on.barrier(world);
  on.sync(world);
  on.broadcast(world, to, from, 1, 2);
  expect(0, 2);
  on.collect(world, to, from, 1);
  expect(3, 3);
  on.fcollect(world, to, from, 1);
  expect(3, 3);
  on.all_to_all(world, to, from, 1);
  expect(3, 3);
  on.all_to_all(world, to, from, railyard::Shares{shares, shares + kPes, shares + 2 * kPes});
  expect(3, 3);
  on.reduce(world, to, from, kPes, railyard::Sum());
  expect(0, 6);
  on.reduce_scatter(world, to, from, 1, railyard::Max());
  expect(0, 3);
}

void use_own_memory(int me) {
  constexpr std::size_t kBytes = 64 << 10;
  const int next = (me + 1) % 4;
  const std::vector<char> source(kBytes, static_cast<char>(me));
  const railyard::RegisteredBuffer registered(source.data(), kBytes);
  auto* const target = static_cast<char*>(std::aligned_alloc(kBytes, kBytes));
  railyard::register_symmetric(target, kBytes);
  railyard::put(target, source.data(), kBytes, next);
  railyard::barrier();
  CHECK(target[kBytes - 1] == (me + 3) % 4);
  railyard::deregister_symmetric(target);
  std::free(target);
  static_assert(railyard::RegisteredBuffer::kMost >= 64);

  const railyard::RouteCounters route = railyard::route_counters(next);
  CHECK(route.kernel_requests == 0 && route.bytes_relayed == 0);
  for (const railyard::RailCounters& rail : railyard::rail_counters()) CHECK(rail.kernel_requests == 0);
  const railyard::DoorbellStatus doorbell = railyard::doorbell_status();
  CHECK(doorbell.ringer == "proxy" && !doorbell.why.empty());
}

}  // namespace

int main() {
  railyard::init();
  use_a_grid(railyard::my_pe());
  use_a_stream(railyard::my_pe());
  use_own_memory(railyard::my_pe());
  railyard::finalize();
}
