#include "transport/connection/connection_manager.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "base/error.hpp"

namespace railyard {
namespace {

constexpr std::chrono::milliseconds kTick{10};

/// So many endpoints connect at once, which bounds the work of a turn and the burst of datagrams. A tick in which
/// none has opened starts a few more, so that peers that do not answer hold up no others.
constexpr std::size_t kConnectingAtOnce = 128;
constexpr std::size_t kMoreEachTick = 16;

/// A longer gap means that this PE did not run, as under a debugger. That must not count as the peers' silence.
constexpr std::chrono::nanoseconds kLongestTick = std::chrono::milliseconds(500);

/// Moves in steps of a few milliseconds, and costs a fraction of the precise clock.
std::chrono::nanoseconds coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

ConnectionManager::ConnectionManager(const Parts& parts, std::span<std::byte> scratch, ActiveMessages& messages,
                                     OwnHeap& heap)
    : context_(parts.wireup),
      describe_pe_(parts.describe_pe),
      scratch_(scratch),
      messages_(messages),
      heap_(heap),
      endpoints_(parts.pe_count),
      last_tick_(coarse_time()) {}

Endpoint& ConnectionManager::endpoint(int pe) {
  std::unique_ptr<Endpoint>& endpoint = endpoints_[pe];
  if (endpoint) return *endpoint;
  constexpr std::size_t kWords = (kScratchBytes - detail::kProbeBytes) / sizeof(std::uint64_t);
  const auto* const words = reinterpret_cast<const std::uint64_t*>(&scratch_[detail::kProbeBytes]);
  const Probe::Buffers buffers{scratch_.data(), words + pe % kWords};
  endpoint = std::make_unique<Endpoint>(context_, pe, describe_pe_(pe), buffers, messages_, heap_, watched_);
  queued_.push_back(endpoint.get());
  return *endpoint;
}

bool ConnectionManager::progress() {
  bool happened = false;
  for (const auto& transport : context_.transports.all()) happened |= transport->poll(messages_);
  const std::chrono::nanoseconds now = coarse_time();
  if (now != last_wireup_progress_ || !is_settled()) [[unlikely]]
    happened |= progress_wireups(now);
  if (service_) happened |= service_->progress();
  return happened;
}

void ConnectionManager::expose(std::size_t bytes) {
  context_.transports.expose(bytes);
  for (int pe = 0; pe < std::ssize(endpoints_); ++pe) {
    if (!endpoints_[pe]) continue;
    endpoints_[pe]->send_heap_keys();
    awaiting_keys_.push_back(pe);
  }
}

bool ConnectionManager::progress_wireups(std::chrono::nanoseconds now) {
  last_wireup_progress_ = now;
  if (now - last_tick_ >= kTick) tick(std::min(now - std::exchange(last_tick_, now), kLongestTick));
  start_queued(kConnectingAtOnce - std::min(kConnectingAtOnce, unopened_.size()));
  const auto advance_all = [this] {
    opened_since_tick_ += std::erase_if(unopened_, [](Endpoint* endpoint) {
      endpoint->advance();
      endpoint->is_listed_unopened = !endpoint->is_open();
      return endpoint->is_open();
    });
  };
  advance_all();
  const bool has_received = context_.out_of_band.progress([this](int from, std::string_view message) {
    if (service_ && message.starts_with(QueueService::kTag))
      return service_->receive(from, message.substr(QueueService::kTag.size()));
    Endpoint& sender = endpoint(from);
    sender.receive_out_of_band(message);
    list_if_unopened(sender);
  });
  std::erase_if(awaiting_keys_, [this](int pe) { return !context_.out_of_band.awaits_ack(pe); });
  if (has_received) advance_all();
  if (has_received || !unopened_.empty()) messages_.send_all();
  context_.transports.ring_doorbell();
  return has_received;
}

void ConnectionManager::tick(Seconds passed) {
  for (const auto& transport : context_.transports.all()) {
    transport->poll_events();
    // The packets that a stopped link has received must all be counted before the peer is told their number.
    constexpr int kMostPolls = 4096;
    for (int polls = 0; !unopened_.empty() && polls < kMostPolls && transport->poll(messages_);) ++polls;
  }
  if (std::exchange(opened_since_tick_, 0) == 0) start_queued(kMoreEachTick);
  // A tick may add endpoints to the list.
  std::size_t kept = 0;
  for (std::size_t index = 0; index < watched_.size(); ++index) {
    Endpoint& endpoint = *watched_[index];
    if (endpoint.tick(passed)) watched_[kept++] = &endpoint;
    list_if_unopened(endpoint);
    if (endpoint.silence() > context_.timeout && !endpoint.excuse_silence()) fail_on_silence(endpoint.pe());
  }
  watched_.resize(kept);
}

void ConnectionManager::start_queued(std::size_t count) {
  for (; count > 0 && !queued_.empty(); --count, queued_.pop_front()) list_if_unopened(*queued_.front());
}

void ConnectionManager::list_if_unopened(Endpoint& endpoint) {
  if (endpoint.is_open() || std::exchange(endpoint.is_listed_unopened, true)) return;
  endpoint.watch();
  unopened_.push_back(&endpoint);
}

void ConnectionManager::fail_on_silence(int pe) const {
  const Wireup& wireup = endpoints_[pe]->wireup();
  std::vector<std::string> paths;
  for (const Connection* const connection : endpoints_[pe]->used()) {
    if (connection->link().has_unfinished()) paths.push_back(connection->describe());
  }
  if (paths.empty()) {
    for (const Connection& connection : wireup.connections()) {
      if (connection.state() != Connection::State::untried) paths.push_back(connection.describe());
    }
  }
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
  const OutOfBand& out_of_band = context_.out_of_band;
  const std::string remedy =
      out_of_band.awaits_ack(pe)
          ? fmt::format("nor at {}; let UDP pass between the machines, set RAILYARD_IFACE", out_of_band.describe(pe))
          : "check that the PE runs and that the addresses reach each other (`railyard explain` shows the routes)";
  fail(ErrorKind::timeout, "no answer in {:g} s from {} over {}; {}, or raise RAILYARD_TIMEOUT",
       context_.timeout.count(), wireup.name(), fmt::join(paths, " or "), remedy);
}

}  // namespace railyard
