// The ring and the proxy, with a sink in place of the NIC. It prints lines of NAME VALUE UNIT.
//
//   railyard-bench-proxy-TARGET                 rates, beside a bare ring between the same two cores
//   railyard-bench-proxy-TARGET count STRIDE    counts for a full ring, with no timing; for callgrind, collect drain()

#include <fmt/core.h>

#include <atomic>
#include <cstdlib>
#include <railyard/device/target/cpu.hpp>

#include "base/threads.hpp"
#include "transport/proxy_harness.hpp"
#include "transport/sink_nic.hpp"
#include "work.hpp"

namespace railyard::bench {
namespace {

constexpr std::uint64_t kRequests = 1 << 19;
constexpr int kRounds = 15;

thread_local std::uint64_t allocations = 0;

template <class Work>
double best_rate(Work work) {
  double best = 0;
  for (int round = 0; round < kRounds; ++round) {
    Stopwatch watch;
    watch.elapsed();
    work();
    best = std::max(best, kRequests / watch.elapsed().count() / 1e6);
  }
  return best;
}

/// The same slots, laps and cached tail, but a consumer that only adds up. A lone producer needs no atomic; any ring
/// that many threads may fill needs one to claim a slot.
template <bool kClaims>
double bare_ring_rate(std::size_t depth, int producer_cpu, int consumer_cpu) {
  constexpr std::uint64_t kBatch = 512;
  std::vector<detail::Request> ring(depth);
  alignas(128) std::atomic<std::uint64_t> consumed = 0;
  alignas(128) std::atomic<std::uint64_t> claimed = 0;
  alignas(128) std::uint64_t sum = 0;
  const std::jthread consumer([&, slots = ring.data()] {
    name_and_bind_thread("consumer", {consumer_cpu});
    std::uint64_t total = 0;
    for (std::uint64_t next = 0; next < kRounds * kRequests;) {
      if (kClaims && next % kBatch == 0) {
        // It stays a batch behind, where it takes no line from the producer.
        const std::uint64_t ahead = std::min(next + depth / 2, (next / kRequests + 1) * kRequests) - 1;
        while (__atomic_load_n(&slots[ahead & (depth - 1)].header, __ATOMIC_ACQUIRE) != ahead + 1) cpu_pause();
      }
      detail::Request& slot = slots[next & (depth - 1)];
      while (__atomic_load_n(&slot.header, __ATOMIC_ACQUIRE) != next + 1) cpu_pause();
      total += slot.remote + std::exchange(slot.local, 0);  // a store, as the proxy frees a slot with one
      if (++next % kBatch != 0) continue;
      if (next == kRounds * kRequests) sum = total;
      consumed.store(next, std::memory_order_release);
    }
  });
  name_and_bind_thread("producer", {producer_cpu});
  std::uint64_t produced = 0;
  const double rate = best_rate([&, slots = ring.data()] {
    for (std::uint64_t next = produced, tail = 0; next < produced + kRequests; ++next) {
      if constexpr (kClaims) next = claimed.fetch_add(1, std::memory_order_relaxed);
      while (next >= tail + depth) tail = consumed.load(std::memory_order_acquire);
      if constexpr (kClaims) cpu::prepare_to_store(&slots[(next + 96) & (depth - 1)]);
      detail::Request& slot = slots[next & (depth - 1)];
      slot.remote = 2;
      slot.local = 1;
      __atomic_store_n(&slot.header, next + 1, __ATOMIC_RELEASE);
    }
    for (produced += kRequests; consumed.load(std::memory_order_acquire) != produced;) cpu_pause();
  });
  if (sum != 3 * produced) throw std::runtime_error("the bare ring has lost a request");
  return rate;
}

void require_all_arrived(std::uint64_t puts) {
  // A quiet adds a read of one word for each block.
  if (sink_counts.bytes < 8 * puts || sink_counts.bytes > 8 * (puts + puts / 1000)) {
    throw std::runtime_error(fmt::format("the sink took {} bytes for {} words", sink_counts.bytes, puts));
  }
}

void report_rates() {
  const std::vector<int> cpus = allowed_cpus();
  ProxyHarness job;
  const std::size_t depth = std::max<std::size_t>(job.depth(), 1024);
  const double bare = bare_ring_rate<false>(depth, cpus.front(), cpus.back());
  const double claiming = bare_ring_rate<true>(depth, cpus.front(), cpus.back());
  job.keep_kernels_on({cpus.front()});
  job.start_proxy({cpus.back()});
  for (const auto& [name, stride] : {std::pair{"neighbouring", std::uint64_t{1}}, {"scattered", kScatter}}) {
    sink_counts = {};
    fmt::print("rate-{} {:.4g} Mops/s\n", name, best_rate([&, step = stride] { job.produce(kRequests, step, true); }));
    fmt::print("bare-rate-{} {:.4g} Mops/s\n", name, bare);
    fmt::print("claiming-rate-{} {:.4g} Mops/s\n", name, claiming);
    require_all_arrived(kRounds * kRequests);
    fmt::print("batch-{} {} puts/doorbell\n", name, kRounds * kRequests / sink_counts.doorbells);
  }
}

void report_counts(std::uint64_t stride) {
  ProxyHarness job;
  std::uint64_t allocated = 0;
  // The first round lets the queues grow.
  for (int round = 0; round <= kRounds; ++round) {
    job.produce(job.depth(), stride, false);
    if (round == 0) sink_counts = {};
    const std::uint64_t before = allocations;
    job.drain();
    allocated += round == 0 ? 0 : allocations - before;
  }
  const std::uint64_t puts = (kRounds + 1) * job.depth();
  require_all_arrived(puts);
  fmt::print("puts {} each\ndoorbells {} each\nwork-requests {} each\nallocations {} each\n", puts,
             sink_counts.doorbells, sink_counts.work_requests, allocated);
}

}  // namespace
}  // namespace railyard::bench

void* operator new(std::size_t bytes) {
  ++railyard::bench::allocations;
  void* const memory = std::malloc(std::max<std::size_t>(bytes, 1));
  return memory != nullptr ? memory : throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

int main(int argc, char** argv) try {
  if (argc == 1) {
    railyard::bench::report_rates();
  } else if (argc == 3 && argv[1] == std::string_view("count")) {
    railyard::bench::report_counts(std::stoull(argv[2]));
  } else {
    std::fputs("usage: railyard-bench-proxy-TARGET [count STRIDE]\n", stderr);
    return 2;
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "railyard: error: %s\n", error.what());
  return 1;
}
