#include "transport/connection/connection_manager.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <railyard/detail/protocol.hpp>

#include "base/error.hpp"

namespace railyard {
namespace {

using namespace std::chrono_literals;

constexpr auto kTick = 10ms;

/// Time in which this PE did not run, as under a debugger, is not the peers' silence.
constexpr std::chrono::nanoseconds kLongestTick = 500ms;

/// Moves in steps of a few milliseconds, and costs a fraction of the precise clock.
std::chrono::nanoseconds coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

Switchboard::Switchboard(const Parts& parts, Messenger& messenger, OwnHeap& heap)
    : exchange_{parts.me, parts.mail, parts.transports, parts.timeout, parts.failover, parts.learns},
      peer_(parts.peer),
      scratch_(parts.scratch.first(kScratchBytes)),
      messenger_(messenger),
      heap_(heap),
      channels_(parts.pe_count),
      last_tick_(coarse_time()) {}

Channel& Switchboard::channel(int pe) {
  std::unique_ptr<Channel>& channel = channels_[pe];
  if (channel) return *channel;
  constexpr std::size_t kWords = (kScratchBytes - detail::kTrialBytes) / sizeof(std::uint64_t);
  const auto* const words = reinterpret_cast<const std::uint64_t*>(&scratch_[detail::kTrialBytes]);
  const Proof::Places places{scratch_.data(), words + pe % kWords};
  channel = std::make_unique<Channel>(exchange_, pe, Negotiation(exchange_, pe, peer_(pe), places), messenger_, heap_);
  attend_to(*channel);
  return *channel;
}

bool Switchboard::poll() {
  bool happened = false;
  for (const auto& transport : exchange_.transports.all()) happened |= transport->poll(messenger_);
  const std::chrono::nanoseconds now = coarse_time();
  if (now != last_tended_ || !unopened_.empty() || !awaiting_keys_.empty()) [[unlikely]]
    happened |= tend(now);
  return happened;
}

void Switchboard::expose(std::size_t bytes) {
  exchange_.transports.expose(bytes);
  for (int pe = 0; pe < std::ssize(channels_); ++pe) {
    if (!channels_[pe]) continue;
    channels_[pe]->negotiation().send_heap_keys();
    awaiting_keys_.push_back(pe);
  }
  keys_awaited_ = {};
}

bool Switchboard::is_quiet() const { return unopened_.empty() && awaiting_keys_.empty(); }

bool Switchboard::tend(std::chrono::nanoseconds now) {
  last_tended_ = now;
  if (now - last_tick_ >= kTick) tick(std::min(now - std::exchange(last_tick_, now), kLongestTick));
  const auto advance_all = [this] {
    std::erase_if(unopened_, [](Channel* channel) {
      channel->advance();
      return channel->is_open();
    });
  };
  advance_all();
  const bool has_read = exchange_.mail.exchange([this](int from, std::string_view letter) {
    Channel& sender = channel(from);
    sender.read(letter);
    attend_to(sender);
  });
  std::erase_if(awaiting_keys_, [this](int pe) { return !exchange_.mail.is_under_way(pe); });
  if (has_read) advance_all();
  if (has_read || !unopened_.empty()) messenger_.send_all();
  ring();
  return has_read;
}

void Switchboard::tick(Seconds passed) {
  for (const auto& transport : exchange_.transports.all()) {
    transport->watch();
    // What a silenced link took before must be counted before the peer is told.
    constexpr int kMostPolls = 4096;
    for (int polls = 0; !unopened_.empty() && polls < kMostPolls && transport->poll(messenger_);) ++polls;
  }
  for (int pe = 0; pe < std::ssize(channels_); ++pe) {
    if (!channels_[pe]) continue;
    channels_[pe]->tick(passed);
    attend_to(*channels_[pe]);
    if (channels_[pe]->silence() > exchange_.timeout) fail_on_silence(pe);
  }
  keys_awaited_ += passed;
  if (!awaiting_keys_.empty() && keys_awaited_ > exchange_.timeout) fail_on_silence(awaiting_keys_.front());
}

void Switchboard::attend_to(Channel& channel) {
  if (!channel.is_open() && std::ranges::count(unopened_, &channel) == 0) unopened_.push_back(&channel);
}

void Switchboard::fail_on_silence(int pe) const {
  const Negotiation& negotiation = channels_[pe]->negotiation();
  std::vector<std::string> ways;
  for (const auto& lane : channels_[pe]->lanes()) {
    if (lane->link.has_unfinished()) ways.push_back(negotiation.describe(lane->attempt));
  }
  if (ways.empty()) {
    for (const Negotiation::Attempt& attempt : negotiation.attempts()) {
      if (attempt.state != Negotiation::State::untried) ways.push_back(negotiation.describe(attempt));
    }
  }
  ways.erase(std::ranges::unique(ways).begin(), ways.end());
  const std::string remedy =
      exchange_.mail.is_under_way(pe)
          ? fmt::format("nor at {}; let UDP pass between the machines, set RAILYARD_IFACE", exchange_.mail.describe(pe))
          : "check that the PE runs and that the addresses reach each other (`railyard explain` shows the routes)";
  fail(ErrorKind::timeout, "no answer in {:g} s from {} over {}; {}, or raise RAILYARD_TIMEOUT",
       exchange_.timeout.count(), negotiation.name(), fmt::join(ways, " or "), remedy);
}

}  // namespace railyard
