#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <thread>

#include "base/backoff.hpp"
#include "base/bytes.hpp"
#include "base/stopwatch.hpp"
#include "tools/doctor/probe.hpp"
#include "transport/verbs/queue_pair.hpp"

namespace railyard::doctor {
namespace {

constexpr std::size_t kBytes = 4096;  // A full packet, which a switch with a smaller MTU drops.
constexpr Seconds kLongestTimeout{32};
constexpr std::size_t kMostThreads = 64;

/// What the two ends exchange out of band, once before they connect and once after.
struct WireupInfo {
  Outcome state = Outcome::untried;  ///< `reached` until a step fails.
  verbs::QueuePairAddress address{};
  std::uint64_t target = 0;
  std::uint32_t key = 0;
  std::array<char, 256> why{};
};

/// One end of one probe: a queue pair and a registered buffer.
class ProbeEndpoint {
 public:
  ProbeEndpoint(Probe& probe, bool writes) : probe_(probe), writes_(writes) {}

  const RailEnd& end() const { return writes_ ? probe_.from : probe_.to; }
  const WireupInfo& wireup_info() const { return own_; }

  void prepare(std::map<std::string, verbs::Device>& devices, const Settings& settings) {
    if (probe_.outcome == Outcome::no_gid) return;
    own_.state = Outcome::reached;
    step([&] {
      const verbs::Device& device = devices.try_emplace(end().nic, end().nic).first->second;
      queue_ = device.make_completion_queue(4);
      region_ = device.register_remote(memory_);
      pair_.emplace(device, verbs::QueuePair::Shape{{end().port, end().gid_index}, 2, queue_.get()}, settings);
      own_.address = pair_->address();
      own_.target = reinterpret_cast<std::uintptr_t>(memory_.data());
      own_.key = region_->rkey;
    });
  }

  void set_peer(const WireupInfo& peer) {
    peer_ = peer;
    if (own_.state == Outcome::reached && peer.state != Outcome::reached) stop(peer.state, peer.why.data());
  }

  void connect(bool has_time) {
    if (!has_time && own_.state == Outcome::reached) stop(Outcome::untried, "time ran out");
    step([&] { pair_->connect(peer_.address); });
  }

  /// Writes the first half of its memory to the peer, and reads that back into the second.
  void start() {
    if (!writes_) return;
    step([&] {
      for (std::size_t i = 0; i < kBytes; ++i) memory_[i] = static_cast<std::byte>(i % 251 + 1);
      std::array<ibv_sge, 2> halves{
          {{own_.target, kBytes, region_->lkey}, {own_.target + kBytes, kBytes, region_->lkey}}};
      ibv_send_wr read{
          .sg_list = &halves[1], .num_sge = 1, .opcode = IBV_WR_RDMA_READ, .send_flags = IBV_SEND_SIGNALED};
      ibv_send_wr write{.next = &read, .sg_list = halves.data(), .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE};
      write.wr.rdma = read.wr.rdma = {peer_.target, peer_.key};
      if (const int code = pair_->post(write); code != 0) fail(ErrorKind::system, "cannot post: {}", errno_text(code));
      waiting_ = true;
    });
  }

  /// Returns true while the completion is outstanding.
  bool poll() {
    ibv_wc done{};
    const int count = waiting_ ? ibv_poll_cq(queue_.get(), 1, &done) : 0;
    if (count == 0) return waiting_;
    waiting_ = false;
    if (count < 0 || done.status != IBV_WC_SUCCESS) {
      stop(Outcome::failed, count < 0 ? "cannot poll for its completion" : ibv_wc_status_str(done.status));
    } else if (std::memcmp(memory_.data(), memory_.data() + kBytes, kBytes) != 0) {
      stop(Outcome::failed, "other bytes came back than were written");
    }
    return false;
  }

  void record() {
    if (waiting_) stop(Outcome::failed, "no answer came");
    if (probe_.outcome == Outcome::no_gid) return;
    probe_.outcome = own_.state;
    probe_.why = own_.why.data();
  }

 private:
  void step(const auto& action) {
    try {
      if (own_.state == Outcome::reached) action();
    } catch (const Error& error) {
      stop(Outcome::failed, error.what());
    }
  }

  void stop(Outcome state, std::string_view why) {
    own_.state = state;
    why.copy(own_.why.data(), own_.why.size() - 1);
  }

  Probe& probe_;
  bool writes_;
  bool waiting_ = false;
  WireupInfo own_;
  WireupInfo peer_;
  std::vector<std::byte> memory_{2 * kBytes};
  verbs::CompletionQueue queue_;
  verbs::Region region_;
  std::optional<verbs::QueuePair> pair_;
};

void exchange_wireup_info(Bootstrap& job, const std::vector<ProbeBatch>& batches,
                          std::deque<ProbeEndpoint>& endpoints) {
  std::vector<std::string> outgoing(job.size());
  auto next = endpoints.begin();
  for (const ProbeBatch& batch : batches) {
    for (std::size_t i = 0; i < batch.probes.size(); ++i) outgoing[batch.peer] += to_bytes((next++)->wireup_info());
  }
  const std::vector<std::string> incoming = job.all_to_all(std::move(outgoing));
  next = endpoints.begin();
  for (const ProbeBatch& batch : batches) {
    const auto infos = vector_from_bytes<WireupInfo>(incoming[batch.peer]);
    for (std::size_t i = 0; i < batch.probes.size(); ++i) (next++)->set_peer(infos.at(i));
  }
}

// Connects in parallel: on RoCE, each peer that does not answer costs a second in neighbour (ARP) resolution.
void connect_all(std::deque<ProbeEndpoint>& endpoints, Seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> threads(std::min(endpoints.size(), kMostThreads));
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (std::size_t i = next++; i < endpoints.size(); i = next++) {
        endpoints[i].connect(std::chrono::steady_clock::now() < deadline);
      }
    });
  }
}

}  // namespace

void run_probes(Bootstrap& job, std::vector<ProbeBatch>& batches, const Settings& settings) {
  Settings short_timeout = settings;  // A queue pair derives its retry time from this timeout.
  short_timeout.timeout = std::min(settings.timeout, kLongestTimeout);
  std::map<std::string, verbs::Device> devices;
  std::deque<ProbeEndpoint> endpoints;
  for (ProbeBatch& batch : batches) {
    for (Probe& probe : batch.probes) endpoints.emplace_back(probe, batch.writes).prepare(devices, short_timeout);
  }
  exchange_wireup_info(job, batches, endpoints);
  connect_all(endpoints, settings.timeout / 2);
  exchange_wireup_info(job, batches, endpoints);

  for (ProbeEndpoint& endpoint : endpoints) endpoint.start();
  Stopwatch watch;
  Backoff backoff;
  while (std::ranges::count_if(endpoints, &ProbeEndpoint::poll) > 0 && watch.elapsed() < short_timeout.timeout / 2)
    backoff.wait();
  for (ProbeEndpoint& endpoint : endpoints) endpoint.record();
  job.barrier();  // Keep our queue pairs alive until every peer has finished.
}

}  // namespace railyard::doctor
