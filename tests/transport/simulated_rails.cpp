#include "transport/simulated_rails.hpp"

#include <algorithm>
#include <railyard/detail/protocol.hpp>

namespace railyard::test {

class SimulatedRails::Nic final : public Transport, public FakeLink {
 public:
  Nic(SimulatedRails& rails, int me, int rail) : rails_(rails), me_(me), rail_(rail) {
    limits = {{.one_sided = true, .atomics = rail == 0, .ordered = true, .writes_may_pass = rails.routes_adaptively_},
              false,
              64,
              1 << 20,
              kDepth};
    rails.nics_[{me, rail}] = this;
  }

  Link& open(int /*pe*/, const CandidatePath& /*path*/) override { return *this; }
  void ring_doorbell() override { rung_ = issued; }

  bool poll(PacketReceiver& receiver) override {
    rails_.step(me_);
    for (const std::string& packet : std::exchange(arrived_, {})) {
      if (counts_are_final) continue;
      ++counts.packets_received;
      receiver.receive(1 - me_, std::as_bytes(std::span(packet)));
      rails_.watch();
    }
    return false;
  }

  std::span<std::byte> take_packet() override {
    return unacknowledged_.size() < 3 ? FakeLink::take_packet() : std::span<std::byte>();
  }

  void send(std::span<std::byte> packet) override {
    const std::string bytes(reinterpret_cast<char*>(packet.data()), packet.size());
    ++counts.packets_sent;
    unacknowledged_.emplace_back(issued + 1, bytes);
    add([=](Nic& far) {
      far.keep_order();
      far.arrived_.push_back(bytes);
    });
  }

  void write_inline(std::uint64_t remote, const void* from, std::size_t bytes) override {
    add([=, data = std::string(static_cast<const char*>(from), bytes)](Nic& far) {
      far.in_transit_.emplace_back(remote, data);
    });
  }

  void write(std::uint64_t remote, Local from, std::size_t bytes) override {
    counts.bytes_sent += bytes;
    add([=, source = reinterpret_cast<char*>(own(from))](Nic& far) {
      far.in_transit_.emplace_back(remote, std::string(source, bytes));
    });
  }

  void write_relaxed(std::uint64_t remote, Local from, std::size_t bytes) override {
    ++rails_.relaxed_writes_;
    counts.bytes_sent += bytes;
    add([=, source = reinterpret_cast<char*>(own(from))](Nic& far) {
      far.in_transit_.emplace(far.in_transit_.begin(), remote, std::string(source, bytes));
    });
  }

  void read(std::uint64_t remote, Local to, std::size_t bytes) override {
    counts.bytes_read += bytes;
    add([=, this](Nic& far) {
      far.reach_memory();
      if (!rails_.cuts_.contains(rail_)) std::memcpy(own(to), far.own(Local::in_heap(remote)), bytes);
    });
  }

  void atomic(std::uint64_t remote, WordUpdate update, Local old_word) override {
    add([=, this](Nic& far) {
      far.keep_order();
      const std::uint64_t old = rails_.pe(far.me_).heap->access().atomic(remote, update);
      std::memcpy(own(old_word), &old, sizeof old);
      rails_.watch();
    });
  }

  std::vector<std::string> stop() override {
    is_silent_ = true;
    reach_memory();
    std::vector<std::string> packets;
    packets.reserve(unacknowledged_.size());
    for (const auto& [count, bytes] : unacknowledged_) packets.push_back(bytes);
    return packets;
  }

  void reopen() override {
    Link::reopen();
    limits.in_flight = kDepth;
    done = executed_ = rung_ = issued;
    requests_.clear();
    unacknowledged_.clear();
    arrived_.clear();
    retries_ = 0;
    is_silent_ = false;
  }

  /// Takes one of its possible steps.
  void move(unsigned choice) {
    constexpr int kRetries = 20;
    const auto found = rails_.nics_.find({1 - me_, rail_});
    if (found == rails_.nics_.end() || is_silent_) return;
    Nic& far = *found->second;
    const auto cut = rails_.cuts_.find(rail_);
    const bool is_cut = cut != rails_.cuts_.end();
    if (choice == 0) rails_.reorders_ || rails_.routes_adaptively_ ? land_the_last() : reach_memory();
    if (choice == 1 && executed_ < rung_ && !far.is_silent_ && (!is_cut || cut->second)) {
      ++executed_;
      requests_.front()(far);
      requests_.pop_front();
    }
    if (choice == 2 && !is_cut && done < executed_) ++done;
    std::erase_if(unacknowledged_, [&](const auto& packet) { return packet.first <= done; });
    if (is_cut && done < rung_ && ++retries_ > kRetries) fail(Health::broken, "retries exceeded");
  }

 private:
  static constexpr unsigned kDepth = 16;

  std::byte* own(Local local) const { return rails_.pe(me_).at(local); }

  void add(std::function<void(Nic&)> request) {
    requests_.push_back(std::move(request));
    ++issued;
  }

  void keep_order() {
    if (!rails_.reorders_) reach_memory();
  }

  /// Even such a GPU keeps the order of writes to one place.
  void land_the_last() {
    if (in_transit_.empty()) return;
    const auto [remote, data] = in_transit_.back();
    const auto overlaps = [first = remote, end = remote + data.size()](const auto& write) {
      return write.first < end && first < write.first + write.second.size();
    };
    if (std::ranges::count_if(in_transit_, overlaps) > 1) return reach_memory();
    in_transit_.pop_back();
    std::memcpy(own(Local::in_heap(remote)), data.data(), data.size());
    rails_.watch();
  }

  void reach_memory() {
    for (const auto& [remote, data] : std::exchange(in_transit_, {})) {
      std::memcpy(own(Local::in_heap(remote)), data.data(), data.size());
      rails_.watch();
    }
  }

  SimulatedRails& rails_;
  int me_;
  int rail_;
  std::deque<std::function<void(Nic&)>> requests_;
  std::uint64_t rung_ = 0;
  std::uint64_t executed_ = 0;
  std::vector<std::pair<std::uint64_t, std::string>> unacknowledged_;
  std::vector<std::pair<std::uint64_t, std::string>> in_transit_;
  std::vector<std::string> arrived_;
  int retries_ = 0;
  bool is_silent_ = false;
};

SimulatedRails::SimulatedRails(const Shape& shape)
    : reorders_(shape.reorders), routes_adaptively_(shape.routes_adaptively), random_(shape.seed) {
  std::vector<CandidatePath> paths;
  for (int rail = 0; rail < std::ssize(shape.gbps) + shape.spares; ++rail) {
    const bool is_stripe = rail < std::ssize(shape.gbps);
    const CandidatePath::End end{std::to_string(rail)};
    paths.push_back({.own = end,
                     .peer = end,
                     .stripe = is_stripe ? rail : CandidatePath::kSpare,
                     .gbps = is_stripe ? shape.gbps[rail] : 1,
                     .flush_peer = shape.flushes});
  }
  for (const int me : {0, 1}) {
    const auto open = [this, me](const CandidatePath& path, std::size_t) {
      return std::make_unique<Nic>(*this, me, std::stoi(path.own.nic));
    };
    pes_.at(me) =
        std::make_unique<FakePe>(FakePe::Options{me, paths, Seconds(60), shape.failover, shape.maps_peer}, open);
    std::memcpy(pe(me).at(Local::in_heap(offsetof(detail::HeapHeader, probe_word))), &kProbeWord, sizeof kProbeWord);
  }
  pe(0).out_of_band->partner = pe(1).out_of_band;
  pe(1).out_of_band->partner = pe(0).out_of_band;
  pe(0).connect(1);
}

SimulatedRails::~SimulatedRails() = default;

void SimulatedRails::cut(int rail, bool loses_only_acks) { cuts_[rail] = loses_only_acks; }

std::uint64_t SimulatedRails::bytes_sent_on(int rail) const { return nics_.at({0, rail})->counts.bytes_sent; }

std::uint64_t SimulatedRails::bytes_read_on(int rail) const { return nics_.at({0, rail})->counts.bytes_read; }

void SimulatedRails::step(int me) {
  if (me == 1) return;
  std::next(nics_.begin(), static_cast<long>(random_() % nics_.size()))->second->move(random_() % 3);
  if (random_() % 4 == 0) pe(1).dispatcher.progress();
}

}  // namespace railyard::test
