#pragma once

// What a dispatcher needs around it when there is no NIC.

#include <deque>

#include "memory/shared_heap.hpp"
#include "transport/protocol/dispatcher.hpp"

namespace railyard::test {

/// Hands letters over in memory. One that is its own partner plays a peer who does and says all that this PE does.
class DeskMail final : public Mail {
 public:
  explicit DeskMail(int peer) : peer_(peer) {}

  void post(int /*pe*/, std::string letter) override { partner->inbox_.push_back(std::move(letter)); }
  bool is_under_way(int /*pe*/) const override { return !partner->inbox_.empty(); }
  std::string describe(int /*pe*/) const override { return "the desk"; }

  bool exchange(const Deliver& deliver) override {
    const auto letters = std::exchange(inbox_, {});
    for (const std::string& letter : letters) deliver(peer_, letter);
    return !letters.empty();
  }

  DeskMail* partner = this;

 private:
  int peer_;
  std::vector<std::string> inbox_;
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
  std::vector<std::string> silence() override { return {}; }
  std::string describe() const override { return "a fake link"; }

 private:
  std::array<std::uint64_t, 1024> buffer_{};
};

/// One PE of a job of two.
struct FakePe {
  struct Options {
    int me = 0;
    std::vector<CandidatePath> ways = {{.own = {"nic"}, .stripe = 0}};
    Seconds timeout{60};
    bool failover = false;
    bool maps_peer = false;
  };

  FakePe(const Options& options, TransportSet::Open open)
      : mail(1 - options.me),
        transports(std::move(open), kHeapAlignment),
        dispatcher({.network = {options.me, 2, mail, transports,
                                [options](int pe) { return FarPe{"PE " + std::to_string(pe) + " on b", options.ways}; },
                                scratch.bytes(), options.timeout, options.failover},
                    .heap = *heap,
                    .status = status,
                    .mapped = options.maps_peer ? std::vector{1 - options.me} : std::vector<int>()}) {
    dispatcher.set_extent(kHeapAlignment);
  }

  std::byte* at(Local local) const { return local.is_heap() ? &heap->bytes()[local.offset()] : local.pointer(); }

  void wait_for_all() {
    for (const std::uint64_t ticket = dispatcher.submit(); !dispatcher.is_done(ticket);) dispatcher.poll();
  }

  std::unique_ptr<HeapMemory> heap = make_shared_heap(kHeapAlignment, std::nullopt);
  MemoryBlock scratch = allocate_pages(Dispatcher::kScratchBytes, std::nullopt);
  JobStatus status;
  DeskMail mail;
  TransportSet transports;
  Dispatcher dispatcher;
};

}  // namespace railyard::test
