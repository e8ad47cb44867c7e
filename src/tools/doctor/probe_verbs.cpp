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

/// What one end tells the other, before and after it connects.
struct Offer {
  Outcome state = Outcome::untried;  ///< `reached` while all is well.
  verbs::QueuePairAddress address{};
  std::uint64_t target = 0;
  std::uint32_t key = 0;
  std::array<char, 256> why{};
};

/// One end of one trial.
class Attempt {
 public:
  Attempt(Trial& trial, bool writes) : trial_(trial), writes_(writes) {}

  const RailEnd& end() const { return writes_ ? trial_.from : trial_.to; }
  const Offer& offer() const { return own_; }

  void prepare(std::map<std::string, verbs::Device>& devices, const Settings& settings) {
    if (trial_.outcome == Outcome::no_gid) return;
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

  void hear(const Offer& peer) {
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

  /// Returns whether it still waits.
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
    if (trial_.outcome == Outcome::no_gid) return;
    trial_.outcome = own_.state;
    trial_.why = own_.why.data();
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

  Trial& trial_;
  bool writes_;
  bool waiting_ = false;
  Offer own_;
  Offer peer_;
  std::vector<std::byte> memory_{2 * kBytes};
  verbs::CompletionQueue queue_;
  verbs::Region region_;
  std::optional<verbs::QueuePair> pair_;
};

void exchange_offers(Bootstrap& job, const std::vector<ProbeWork>& work, std::deque<Attempt>& attempts) {
  std::vector<std::string> outgoing(job.size());
  auto next = attempts.begin();
  for (const ProbeWork& share : work) {
    for (std::size_t i = 0; i < share.trials.size(); ++i) outgoing[share.peer] += to_bytes((next++)->offer());
  }
  const std::vector<std::string> incoming = job.all_to_all(std::move(outgoing));
  next = attempts.begin();
  for (const ProbeWork& share : work) {
    const auto offers = vector_from_bytes<Offer>(incoming[share.peer]);
    for (std::size_t i = 0; i < share.trials.size(); ++i) (next++)->hear(offers.at(i));
  }
}

// On RoCE, connecting waits a second for the neighbour's address where none answers.
void connect_all(std::deque<Attempt>& attempts, Seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> threads(std::min(attempts.size(), kMostThreads));
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (std::size_t i = next++; i < attempts.size(); i = next++) {
        attempts[i].connect(std::chrono::steady_clock::now() < deadline);
      }
    });
  }
}

}  // namespace

void probe(Bootstrap& job, std::vector<ProbeWork>& work, const Settings& settings) {
  Settings brief = settings;  // From its timeout, a queue pair works out how long to try.
  brief.timeout = std::min(settings.timeout, kLongestTimeout);
  std::map<std::string, verbs::Device> devices;
  std::deque<Attempt> attempts;
  for (ProbeWork& share : work) {
    for (Trial& trial : share.trials) attempts.emplace_back(trial, share.writes).prepare(devices, brief);
  }
  exchange_offers(job, work, attempts);
  connect_all(attempts, settings.timeout / 2);
  exchange_offers(job, work, attempts);

  for (Attempt& attempt : attempts) attempt.start();
  Stopwatch watch;
  Backoff backoff;
  while (std::ranges::count_if(attempts, &Attempt::poll) > 0 && watch.elapsed() < brief.timeout / 2) backoff.wait();
  for (Attempt& attempt : attempts) attempt.record();
  job.barrier();  // The peers' writes need this end until then.
}

}  // namespace railyard::doctor
