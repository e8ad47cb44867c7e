// The counters see what goes over the network, and nothing else.

#include <railyard/counters.hpp>
#include <railyard/host.hpp>

#include "check.h"

int main() {
  railyard::init();
  const int peer = (railyard::my_pe() + 2) % 4;
  auto* const words = railyard::allocate<std::uint64_t>(513);
  const std::uint64_t counted = railyard::ptr(words, peer) == nullptr ? 1 : 0;
  std::uint64_t data[512] = {};

  const railyard::RouteCounters before = railyard::route_counters(peer);
  railyard::put(words, data, 512, peer);
  railyard::get(data, words, 256, peer);
  railyard::fetch_atomic(words + 512, railyard::Atomic::add, 1, peer);
  railyard::quiet();
  const railyard::RouteCounters after = railyard::route_counters(peer);
  CHECK(after.puts - before.puts == counted && after.bytes_put - before.bytes_put == 4096 * counted);
  CHECK(after.gets - before.gets == counted && after.bytes_got - before.bytes_got == 2048 * counted);
  CHECK(after.atomics - before.atomics >= counted && after.connections >= counted && after.failovers == 0);

  std::uint64_t bytes = 0;
  for (const railyard::RailCounters& rail : railyard::rail_counters()) {
    CHECK(!rail.name.empty() && rail.failovers == 0);
    CHECK(rail.connections + rail.packets + rail.doorbells > 0);
    bytes += rail.bytes_sent + rail.bytes_read;
  }
  CHECK(bytes >= 4096 * counted);
  railyard::finalize();
}
