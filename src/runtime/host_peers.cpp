#include "runtime/host_peers.hpp"

#include <array>

#include "base/error.hpp"
#include "memory/streaming_copy.hpp"

namespace railyard {
namespace {

using detail::kSignatureBits;
using detail::TeamFlags;

constexpr std::size_t kWord = sizeof(std::uint64_t);

/// A reduction's pieces: large ones from the network, and else so small that the running result stays in the cache.
constexpr std::size_t kFetchBytes = 512 << 10;
constexpr std::size_t kCachedBytes = 64 << 10;

/// A collective that writes this much in total overflows a core's share of the caches, so it uses non-temporal stores.
/// memcpy cannot decide that, since it sees only one member's part at a time.
constexpr std::size_t kStreamingBytes = std::size_t{8} << 20;

bool puts_to_every_member(detail::Collective kind) {
  using enum detail::Collective;
  return kind == collect || kind == fcollect || kind == all_to_all || kind == all_to_all_shares;
}

}  // namespace

const char* name_of(detail::Collective kind) {
  static constexpr std::array kNames = {"barrier",
                                        "sync",
                                        "broadcast",
                                        "collect",
                                        "fcollect",
                                        "all_to_all",
                                        "all_to_all by shares",
                                        "reduce",
                                        "reduce_scatter",
                                        "split",
                                        "allocate",
                                        "deallocate",
                                        "finalize",
                                        "register_symmetric",
                                        "deregister_symmetric"};
  return kNames.at(static_cast<std::size_t>(kind));
}

HostPeers::HostPeers(const Context& context, const detail::TeamData& team, const detail::CollectiveCall& call,
                     detail::Combine reduction)
    : path_(context.path),
      context_(context),
      team_(team),
      call_(call),
      combine_(reduction),
      flags_(offset_of_slot(team.slot) + offsetof(detail::TeamSlot, hosts)),
      signature_(detail::signature_of(call, reduction.tag ^ shared_places() << 16)) {}

HostPeers::HostPeers(const HostPeers& whole, const detail::TeamData& level)
    : path_(whole.path_),
      context_(whole.context_),
      team_(level),
      call_(whole.call_),
      combine_(whole.combine_),
      flags_(offset_of_slot(level.slot) + offsetof(detail::TeamSlot, hosts)),
      signature_(whole.signature_) {}

/// The buffers that other members name by their own, which must therefore lie at one offset on all. Eager messages need
/// none, but a reduce_scatter is held to the rule at every size, so that a small run shows the fault.
std::uint64_t HostPeers::shared_places() const {
  using enum detail::Collective;
  const detail::Collective kind = call_.kind;
  if (call_.count == 0 || (is_eager() && kind != reduce_scatter)) return 0;
  const bool reduces = kind == reduce || kind == reduce_scatter;
  const bool spreads_by_levels =
      !call_.root_keeps_its_own && detail::algorithms::has_two_levels(*this, kind, call_.count * call_.width);
  const bool shares_to = reduces || kind == fcollect || kind == all_to_all || (kind == broadcast && !team_.is_direct);
  const bool shares_from = reduces || (kind == broadcast && (team_.is_direct || spreads_by_levels));
  return (shares_to ? path_.distance_to(call_.to) : 0) + (shares_from ? 40'503 * path_.distance_to(call_.from) : 0);
}

void HostPeers::run() {
  if (!is_eager()) {
    if (detail::algorithms::starts_with_quiet(call_.kind)) path_.quiet();
    sync();
    return detail::algorithms::MoveData()(*this, call_);
  }
  signature_ ^= 1U << (kSignatureBits - 1);  // detects members that disagree on using the eager protocol
  exchange_eager(&call_);
  context_.eager->deliver(call_, combine_);
}

void HostPeers::finish() {
  if (!team_.is_direct) path_.quiet();
}

void HostPeers::sync() {
  if (context_.eager != nullptr) return exchange_eager(nullptr);
  if (context_.pairs == nullptr) ++context_.epoch;
  const std::size_t flags = offsetof(TeamFlags, syncs) + context_.epoch % 2 * sizeof(TeamFlags::syncs[0]);
  detail::algorithms::disseminate(team_, [&](int to, int from, int round) {
    const FlagWrite write = next_flag_write(detail::pe_of_member(team_, to), flags + round * kWord);
    path_.notify(detail::pe_of_member(team_, to), write.flag, write.word);
    await_flag(detail::pe_of_member(team_, from), flags + round * kWord);
  });
}

void HostPeers::put(void* to, const void* from, std::size_t bytes, int member) {
  offset_of(from, bytes);
  const int pe = detail::pe_of_member(team_, member);
  const std::uint64_t remote = offset_of(to, bytes);
  if (bytes * team_.size >= kStreamingBytes && puts_to_every_member(call_.kind)) {
    if (std::byte* const mapped = path_.addressable(pe, remote)) return streaming_copy(mapped, from, bytes);
  }
  path_.put(pe, remote, from, bytes, false);
}

void HostPeers::get(void* to, const void* from, std::size_t bytes, int member) {
  offset_of(to, bytes);
  path_.get(detail::pe_of_member(team_, member), offset_of(from, bytes), to, bytes, true);
}

void HostPeers::put_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width,
                            int member) {
  for (std::size_t i = 0; i < count; ++i) {
    const auto place = static_cast<std::ptrdiff_t>(i * width);
    put(detail::shifted(to, place * strides.to), detail::shifted(from, place * strides.from), width, member);
  }
}

void HostPeers::signal(int member, int step) {
  const int pe = detail::pe_of_member(team_, member);
  const FlagWrite write = next_flag_write(pe, offsetof(TeamFlags, steps) + step * kWord);
  path_.put_signal(pe, 0, nullptr, 0, {write.flag, write.word, SignalOp::set}, false);
}

void HostPeers::await(int member, int step) {
  await_flag(detail::pe_of_member(team_, member), offsetof(TeamFlags, steps) + step * kWord);
}

void HostPeers::put_value(int member, int index, std::uint64_t word) {
  path_.put(detail::pe_of_member(team_, member), flags_ + offsetof(TeamFlags, values) + index * kWord, &word, kWord,
            true);
}

std::uint64_t HostPeers::value(int index) const {
  return path_.load(flags_ + offsetof(TeamFlags, values) + index * kWord, kWord);
}

void HostPeers::combine(void* to, const void* mine, const void* theirs, std::size_t count, int member) {
  const std::size_t bytes = count * call_.width;
  const std::array<Source, 2> sources{{{detail::pe_of_member(team_, team_.rank), offset_of(mine, bytes)},
                                       {detail::pe_of_member(team_, member), offset_of(theirs, bytes)}}};
  combine_sources(to, sources, count);
}

void HostPeers::combine_all(void* to, const void* from, std::size_t count, bool /*feeds_a_nic*/) {
  if (team_.size == 1) return to != from ? get(to, from, count * call_.width, 0) : void();
  std::vector<Source> sources(team_.size, {0, offset_of(from, count * call_.width)});
  for (int step = 0; step < team_.size; ++step) sources[step].pe = detail::pe_of_member(team_, in_turn(step));
  combine_sources(to, sources, count);
}

/// The first source is the caller's own. What the host cannot address passes through a buffer, piece by piece.
void HostPeers::combine_sources(void* to, std::span<const Source> sources, std::size_t count) {
  const std::size_t width = call_.width;
  const auto is_far = [&](const Source& source) { return path_.addressable(source.pe, source.offset) == nullptr; };
  const std::size_t far = std::ranges::count_if(sources, is_far);
  const std::size_t each = std::min(count, (far != 0 ? kFetchBytes / far : kCachedBytes) / width + 1);
  const std::unique_ptr<std::byte[]> buffer(far != 0 ? new std::byte[far * each * width] : nullptr);
  std::vector<const void*> pieces(sources.size());
  for (std::size_t first = 0; first < count; first += each) {
    const std::size_t share = std::min(each, count - first);
    const std::size_t at = first * width;
    std::byte* vacant = buffer.get();
    for (std::size_t index = 0; index < sources.size(); ++index) {
      const auto [pe, offset] = sources[index];
      pieces[index] = path_.addressable(pe, offset + at);
      if (pieces[index] != nullptr) continue;
      path_.get(pe, offset + at, vacant, share * width, true);
      pieces[index] = std::exchange(vacant, vacant + each * width);
    }
    void* const result = is_far(sources[0]) ? buffer.get() : detail::shifted(to, at);
    combine_.apply(result, pieces.data(), static_cast<int>(pieces.size()), share);
    if (is_far(sources[0])) path_.put(sources[0].pe, offset_of(to, 0) + at, result, share * width, true);
  }
}

HostPeers::FlagWrite HostPeers::next_flag_write(int pe, std::size_t flag) {
  PairCounts* const pairs = context_.pairs;
  if (pairs == nullptr) return {flags_ + flag, context_.epoch << kSignatureBits | signature_};
  const std::uint64_t number = ++pairs->sent[pe];
  return {pairs->flag_of(detail::pe_of_member(team_, team_.rank), number), number << kSignatureBits | signature_};
}

void HostPeers::await_flag(int pe, std::size_t flag) {
  PairCounts* const pairs = context_.pairs;
  const std::uint64_t wanted = pairs == nullptr ? context_.epoch : ++pairs->received[pe];
  const std::uint64_t offset = pairs == nullptr ? flags_ + flag : pairs->flag_of(pe, wanted);
  std::uint64_t seen = 0;
  path_.wait([&] { return (seen = path_.load(offset, kWord)) >> kSignatureBits >= wanted; }, [&] { return awaited(); });
  if (seen >> kSignatureBits == wanted && seen % (1U << kSignatureBits) != signature_) fail_on_mismatch(pe, seen);
}

void HostPeers::exchange_eager(const detail::CollectiveCall* payload) {
  const std::uint64_t epoch = ++context_.epoch;
  const std::uint64_t word = epoch << kSignatureBits | signature_;
  context_.eager->send(epoch, word, payload);
  for (int member = 0; member < team_.size; ++member) {
    std::uint64_t seen = 0;
    path_.wait([&] { return (seen = context_.eager->receive(member)) != 0; }, [&] { return awaited(); });
    if (seen != word) fail_on_mismatch(detail::pe_of_member(team_, member), seen);
  }
}

void HostPeers::fail_on_mismatch(int pe, std::uint64_t word) const {
  const auto theirs = static_cast<detail::Collective>(word % (1U << detail::kKindBits));
  fail(ErrorKind::usage,
       "PE {} called {} while PE {} called {}; all PEs of a team must make the same collective calls in the same order",
       detail::pe_of_member(team_, team_.rank), name_of(call_.kind), pe,
       theirs == call_.kind ? "it with another size, root, type, operation or place in the heap" : name_of(theirs));
}

std::uint64_t HostPeers::offset_of(const void* symmetric, std::size_t bytes) const {
  const std::uint64_t offset = path_.distance_to(symmetric);
  const std::size_t extent = context_.extent.load(std::memory_order_relaxed);
  if (bytes != 0 && (offset > extent || bytes > extent - offset)) [[unlikely]] {
    fail(ErrorKind::usage,
         "the {} of PE {} reaches outside the allocated part of the symmetric heap; check its counts and buffers",
         name_of(call_.kind), detail::pe_of_member(team_, team_.rank));
  }
  return offset;
}

}  // namespace railyard
