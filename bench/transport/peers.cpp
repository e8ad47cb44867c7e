// What thousands of peers cost one PE. It connects to them on first use over the machine's first two NICs, and does a
// put, a fetch-add and a get with each. A second process plays all the peers.
//
// usage: railyard-bench-peers PEERS [QUEUE_PAIRS_EACH]

#include <fmt/format.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "memory/shared_heap.hpp"
#include "topology/discover/discover.hpp"
#include "transport/many_peers.hpp"
#include "transport/proxy/queue.hpp"
#include "transport/verbs/verbs_transport.hpp"

namespace railyard::bench {
namespace {

using namespace std::chrono_literals;
using Word = std::uint64_t;

constexpr int kMostPeers = 8192;
constexpr Word kCounter = round_up(sizeof(detail::HeapHeader), 4096);

/// Our C++ objects and pinned buffers. The providers allocate their rings by other calls.
std::atomic<std::int64_t> bytes_in_use = 0;

std::atomic<long> steps = 0;

void set_trap_flag(bool is_set) {
  constexpr Word kTrapFlag = 0x100;
  const Word flags = __builtin_ia32_readeflags_u64();
  __builtin_ia32_writeeflags_u64(is_set ? flags | kTrapFlag : flags & ~kTrapFlag);
}

/// By single steps, so that neither the kernel nor a simulated NIC's signal handler counts.
[[gnu::noinline]] long instructions_of(const std::function<void()>& work) {
  std::signal(SIGTRAP, [](int) { ++steps; });
  steps = 0;
  set_trap_flag(true);
  work();
  set_trap_flag(false);
  return steps;
}

struct Shape {
  int peers;
  int pairs_each;
  CandidatePath::End own;
  CandidatePath::End peer;
};

class Pe {
 public:
  Pe(const Shape& shape, std::unique_ptr<OutOfBand> out_of_band)
      : shape_(shape), queue_(parts(), std::move(out_of_band)) {
    queue_.dispatcher().set_extent(kHeapAlignment);
  }

  void turn() {
    if (!queue_.progress()) std::this_thread::yield();
  }

  /// With the peers from `first` to `last`. All of them share one heap.
  void exchange(int first, int last) {
    Dispatcher& dispatcher = queue_.dispatcher();
    std::vector<std::array<Word, 2>> results(last + 1);
    for (int pe = first; pe <= last; ++pe) {
      const Word value = pe;
      dispatcher.put_value(pe, kCounter + 8 * value, &value, sizeof value);
      dispatcher.atomic(pe, kCounter, {WordOp::add, 8, 1, 0}, results[pe].data());
    }
    quiet();
    for (int pe = first; pe <= last; ++pe) dispatcher.get(pe, kCounter + 8 * pe, Local::at(&results[pe][1]), 8);
    quiet();
    std::set<Word> counts;
    for (int pe = first; pe <= last; ++pe) {
      if (std::cmp_not_equal(results[pe][1], pe) || !counts.insert(results[pe][0]).second) {
        fail(ErrorKind::remote, "wrong data from peer {}", pe);
      }
    }
  }

  /// Of one put with its doorbell, and of a turn in which the watchdog's tick is due.
  void print_instructions(std::string_view among) {
    long put = LONG_MAX;
    std::array<long, 5> ticks{};
    std::this_thread::sleep_for(20ms);
    queue_.progress();  // its tick finds the last exchange's peers idle
    for (long& tick : ticks) {
      const Word value = 1;
      put = std::min(put, instructions_of([&] {
                       queue_.dispatcher().put_value(1, kCounter + 8, &value, sizeof value);
                       queue_.dispatcher().submit();
                     }));
      quiet();
      std::this_thread::sleep_for(20ms);
      tick = instructions_of([&] { queue_.progress(); });
    }
    // The median: now and then the coarse clock lags, and a turn has no tick.
    std::ranges::sort(ticks);
    fmt::print("put-among-{0} {1} instructions\ntick-among-{0} {2} instructions\n", among, put, ticks[2]);
  }

 private:
  void quiet() {
    for (const CompletionFlag flag = queue_.start_quiet(); !flag.is_raised();) turn();
  }

  static MemoryBlock pinned(std::size_t bytes, std::optional<int> node) {
    bytes_in_use += static_cast<std::int64_t>(bytes);
    return allocate_pages(bytes, node);
  }

  Queue::Parts parts() {
    const auto open = [this](const CandidatePath& path, std::size_t exposed, std::span<std::byte> scratch) {
      const auto links = static_cast<std::size_t>(shape_.peers) * shape_.pairs_each;
      return open_verbs(path, {0, settings_, *heap_, exposed, scratch, pinned, links, 1, true}, nic_);
    };
    const auto describe = [this](int pe) {
      RemotePe remote{fmt::format("peer {}", pe)};
      for (int stripe = 0; stripe < shape_.pairs_each; ++stripe) {
        remote.paths.push_back({.own = shape_.own, .peer = shape_.peer, .stripe = stripe});
      }
      return remote;
    };
    const auto allocate = [](std::size_t bytes) { return pinned(bytes, std::nullopt); };
    return {0, shape_.peers + 1, settings_, *heap_, atomics_, kHeapAlignment, allocate, open, describe};
  }

  Shape shape_;
  Settings settings_ = parse_settings(process_environment());
  std::unique_ptr<HeapMemory> heap_ = make_shared_heap(kHeapAlignment, std::nullopt);
  HeapAtomics atomics_{*heap_};
  std::shared_ptr<verbs::Nic> nic_;
  Queue queue_;
};

CandidatePath::End end_on(const Machine& machine, std::size_t nic) {
  if (machine.nics.size() <= nic || machine.nics[nic].ports.empty() || machine.nics[nic].ports[0].gids.empty()) {
    fail(ErrorKind::usage, "this needs two RDMA NICs; run it under scripts/nic-sim");
  }
  const Port& port = machine.nics[nic].ports[0];
  return {machine.nics[nic].name, port.number, port.gids.back().index};
}

void run(int peers, int pairs_each) {
  const Machine machine = discover({});
  const std::int64_t bytes_before = bytes_in_use;
  auto channel = std::make_unique<UdpOutOfBand>(0, "lo");
  struct Shared {
    std::array<UdpOutOfBand::Address, kMostPeers + 1> addresses;
    std::atomic<bool> is_ready;
  };
  auto* const shared =
      static_cast<Shared*>(mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const pid_t child = shared != MAP_FAILED ? fork() : -1;
  if (child < 0) fail(ErrorKind::system, "cannot start the peers' process: {}", errno_text(errno));
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    auto many = std::make_unique<ManyPeers>(peers, channel->address());
    std::ranges::copy(many->addresses(), shared->addresses.begin());
    Pe all({peers, pairs_each, end_on(machine, 1), end_on(machine, 0)}, std::move(many));
    for (shared->is_ready = true;;) all.turn();
  }
  while (!shared->is_ready) {
    if (waitpid(child, nullptr, WNOHANG) != 0) fail(ErrorKind::system, "the peers' process has failed");
    std::this_thread::sleep_for(1ms);
  }
  channel->set_addresses({shared->addresses.begin(), shared->addresses.begin() + peers + 1});
  Pe pe({peers, pairs_each, end_on(machine, 0), end_on(machine, 1)}, std::move(channel));

  pe.exchange(1, 1);
  pe.print_instructions("one");
  const auto start = std::chrono::steady_clock::now();
  pe.exchange(1, peers);
  const Seconds time = std::chrono::steady_clock::now() - start;
  fmt::print("time {:.1f} ms\nmemory {} KiB\n", time.count() * 1e3, (bytes_in_use - bytes_before) >> 10);
  pe.print_instructions("all");
}

}  // namespace
}  // namespace railyard::bench

void* operator new(std::size_t bytes) {
  void* const memory = std::malloc(std::max<std::size_t>(bytes, 1));
  railyard::bench::bytes_in_use += static_cast<std::int64_t>(malloc_usable_size(memory));
  return memory != nullptr ? memory : throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  railyard::bench::bytes_in_use -= static_cast<std::int64_t>(malloc_usable_size(memory));
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }

int main(int argc, char** argv) try {
  const int peers = argc > 1 ? railyard::parse_number<int>(argv[1]).value_or(0) : 0;
  const int pairs_each = argc > 2 ? railyard::parse_number<int>(argv[2]).value_or(0) : 1;
  if (argc > 3 || peers < 1 || peers > railyard::bench::kMostPeers || pairs_each < 1) {
    fmt::print(stderr, "usage: {} PEERS [QUEUE_PAIRS_EACH], with up to {} peers\n", argv[0],
               railyard::bench::kMostPeers);
    return 2;
  }
  railyard::bench::run(peers, pairs_each);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
