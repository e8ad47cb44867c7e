#pragma once

// What a queue needs around it when there is no NIC.

#include <deque>

#include "base/job_status.hpp"
#include "memory/shared_heap.hpp"
#include "transport/proxy/queue.hpp"

namespace railyard::test {

/// Hands messages over in memory. One that is its own partner plays peers who do and say all that this PE does.
class InMemoryOutOfBand final : public OutOfBand {
 public:
  explicit InMemoryOutOfBand(int me) : me_(me) {}

  void send(int pe, std::string message) override {
    if (pe != unreachable_pe) partner->inbox_.emplace_back(partner == this ? pe : me_, std::move(message));
  }
  bool awaits_ack(int /*pe*/) const override { return !partner->inbox_.empty(); }
  std::string describe(int /*pe*/) const override { return "memory"; }

  bool progress(const Deliver& deliver) override {
    const auto messages = std::exchange(inbox_, {});
    for (const auto& [from, message] : messages) deliver(from, message);
    return !messages.empty();
  }

  InMemoryOutOfBand* partner = this;
  int unreachable_pe = -1;

 private:
  int me_;
  std::vector<std::pair<int, std::string>> inbox_;
};

/// A link that needs no address, with packet buffers that never run out.
class FakeLink : public Link {
 public:
  std::string address() const override { return {}; }
  std::string heap_key() const override { return {}; }
  void connect(std::string_view /*address*/) override {}
  void take_heap_key(std::string_view /*key*/) override {}
  std::span<std::byte> take_packet() override { return std::as_writable_bytes(std::span(buffer_)); }
  void give_back(std::span<std::byte> /*packet*/) override {}
  std::vector<std::string> stop() override { return {}; }
  std::string describe() const override { return "a fake link"; }

 private:
  std::array<std::uint64_t, 1024> buffer_{};
};

/// One PE with one queue.
struct FakePe {
  struct Options {
    int me = 0;
    std::vector<CandidatePath> paths = {{.own = {"nic"}, .stripe = 0}};
    Seconds timeout{60};
    bool failover = false;
    bool maps_peer = false;
    int pe_count = 2;
    unsigned queue = 0;
  };

  FakePe(const Options& options, const TransportSet::Open& open)
      : out_of_band(new InMemoryOutOfBand(options.me)),
        queue(
            {.me = options.me,
             .pe_count = options.pe_count,
             .settings = settings_of(options),
             .heap = *heap,
             .atomics = atomics,
             .exposed = kHeapAlignment,
             .allocate_pinned = [](std::size_t bytes) { return allocate_pages(bytes, std::nullopt); },
             .open_transport = [open](const CandidatePath& path, std::size_t exposed,
                                      std::span<std::byte> /*scratch*/) { return open(path, exposed); },
             .describe_pe = [options](int pe) { return RemotePe{"PE " + std::to_string(pe) + " on b", options.paths}; },
             .mapped_pes = options.maps_peer ? std::vector{1 - options.me} : std::vector<int>(),
             .index = options.queue},
            std::unique_ptr<OutOfBand>(out_of_band)) {
    dispatcher.set_extent(kHeapAlignment);
  }

  static Settings settings_of(const Options& options) {
    Settings settings;
    settings.timeout = options.timeout;
    settings.failover = options.failover;
    settings.queue_depth = 64;
    return settings;
  }

  std::byte* at(Local local) const { return local.is_heap() ? &heap->bytes()[local.offset()] : local.pointer(); }

  void connect(int pe) {
    while (!dispatcher.connections().endpoint(pe).is_open()) dispatcher.progress();
  }

  /// `start` takes a flag.
  template <class Start>
  void await(Start start) {
    std::uint64_t done = 0;
    start(CompletionFlag{&done});
    for (dispatcher.submit(); done == 0;) dispatcher.progress();
  }

  void await_checkpoint(int pe = 1) {
    await([&](CompletionFlag flag) { dispatcher.checkpoint(pe, flag); });
  }

  void quiet() {
    await([&](CompletionFlag flag) { dispatcher.quiet(flag); });
  }

  void put_blocking(std::uint64_t remote, Local from, std::size_t bytes) {
    await([&](CompletionFlag flag) { dispatcher.put(1, remote, from, bytes, flag); });
  }

  std::unique_ptr<HeapMemory> heap = make_shared_heap(kHeapAlignment, std::nullopt);
  HeapAtomics atomics{*heap};
  JobStatus status;
  InMemoryOutOfBand* out_of_band;
  Queue queue;
  Dispatcher& dispatcher = queue.dispatcher();
};

}  // namespace railyard::test
