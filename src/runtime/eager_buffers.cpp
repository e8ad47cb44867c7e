#include "runtime/eager_buffers.hpp"

#include <sched.h>

#include <cstring>

namespace railyard {
namespace {

/// A sync first spins for this many rounds, each a yield or about a microsecond of polls. The polls have no pause
/// instruction, which would take as long as a message from a nearby core.
constexpr unsigned kSpinRounds = 12;
constexpr unsigned kPollsPerRound = 1024;

/// CPUs prefetch cache lines in pairs.
constexpr std::size_t kLinePairBytes = 128;

/// For more bytes in a direct team, the extra copy through the buffer costs more than the second sync that it saves.
constexpr std::size_t kEagerLimit = 512;

}  // namespace

std::optional<EagerBuffers> EagerBuffers::open(HostPath& path, const detail::TeamData& team, Region region,
                                               bool is_permanent) {
  static_assert(2 * kMostMembers * sizeof(Envelope) <= kFlagTableBytes);
  const int most = team.is_direct ? kMostMembers : kMostOverNetwork;
  if (path.on_gpu() || team.size < 2 || team.size > most) return std::nullopt;
  EagerBuffers eager;
  eager.path_ = &path;
  eager.is_direct_ = team.is_direct;
  eager.rank_ = team.rank;
  eager.size_ = team.size;
  eager.cpus_.fill(-1);
  eager.buffer_bytes_ = (region.bytes - kFlagTableBytes) / 2 / team.size / kLinePairBytes * kLinePairBytes;
  for (int member = 0; member < team.size; ++member) {
    eager.pes_[member] = detail::pe_of_member(team, member);
    eager.heaps_[member] = path.addressable(eager.pes_[member], region.offset);
  }
  if (is_permanent && team.is_direct) eager.flag_table_ = reinterpret_cast<Envelope*>(eager.heaps_[0]);
  std::byte* const own = eager.heaps_[team.rank];
  std::memset(own, 0, kFlagTableBytes);
  for (int buffer = 0; buffer < 2 * team.size; ++buffer) {
    std::memset(own + kFlagTableBytes + buffer * eager.buffer_bytes_, 0, sizeof(Envelope));
  }
  return eager;
}

bool EagerBuffers::can_carry(const detail::CollectiveCall& call) const {
  using enum detail::Collective;
  const std::size_t bytes = call.count * call.width;
  if (bytes == 0 || bytes > buffer_bytes_ - sizeof(Envelope) || (is_direct_ && bytes > kEagerLimit)) return false;
  switch (call.kind) {
    case broadcast:
    case fcollect: return true;
    case all_to_all: return call.strides.to == 1 && call.strides.from == 1;
    case reduce:
    case reduce_scatter:
    case split: return call.width <= sizeof(Envelope);
    default: return false;
  }
}

void EagerBuffers::send(std::uint64_t epoch, std::uint64_t flag, const detail::CollectiveCall* payload) {
  using enum detail::Collective;
  epoch_ = epoch;
  has_messages_ = payload != nullptr || flag_table_ == nullptr;
  spin_rounds_left_ = is_direct_ ? kSpinRounds : 0;  // the network moves only while the caller polls it
  cpus_[rank_] = sched_getcpu();
  const bool sends = payload != nullptr && (payload->kind != broadcast || payload->root == rank_);
  const std::size_t bytes = sends ? payload->count * payload->width : 0;
  const std::size_t step = sends && (payload->kind == all_to_all || payload->kind == reduce_scatter) ? bytes : 0;
  // The caller sends to itself too, last. With that copy of its source, the result may overwrite the source.
  for (int left = has_messages_ ? size_ : 0, member = rank_; left != 0; --left) {
    member = member + 1 == size_ ? 0 : member + 1;
    const void* const data = sends ? static_cast<const std::byte*>(payload->from) + member * step : nullptr;
    if (heaps_[member] == nullptr) {
      send_over_network(member, data, bytes, flag);
      continue;
    }
    std::byte* const message = buffer_for(heaps_[member], rank_);
    if (sends) std::memcpy(message + sizeof(Envelope), data, bytes);
    publish(reinterpret_cast<Envelope*>(message), flag);
  }
  if (flag_table_ != nullptr) publish(table_entry(rank_), flag);
}

void EagerBuffers::send_over_network(int member, const void* data, std::size_t bytes, std::uint64_t flag) const {
  const std::uint64_t message = path_->distance_to(buffer_for(heaps_[rank_], rank_));
  if (bytes == 0) return path_->notify(pes_[member], message, flag);
  path_->put_signal(pes_[member], message + sizeof(Envelope), data, bytes, {message, flag, SignalOp::set}, true);
}

void EagerBuffers::publish(Envelope* envelope, std::uint64_t flag) const {
  envelope->cpu = cpus_[rank_];
  __atomic_store_n(&envelope->flag, flag, __ATOMIC_RELEASE);
}

const EagerBuffers::Envelope* EagerBuffers::envelope_from(int member) const {
  return has_messages_ ? reinterpret_cast<const Envelope*>(buffer_for(heaps_[rank_], member)) : table_entry(member);
}

std::uint64_t EagerBuffers::receive(int member) {
  std::uint64_t flag = flag_from(member);
  while (flag == 0 && spin_rounds_left_ != 0) {
    --spin_rounds_left_;
    if (shares_cpu_with_late_member()) {
      sched_yield();
      cpus_[rank_] = sched_getcpu();
    }
    const unsigned polls = shares_cpu_with_late_member() ? 1 : kPollsPerRound;
    for (unsigned poll = 0; poll < polls && flag == 0; ++poll) flag = flag_from(member);
  }
  if (flag != 0) cpus_[member] = envelope_from(member)->cpu;
  return flag;
}

std::uint64_t EagerBuffers::flag_from(int member) const {
  const std::uint64_t flag = __atomic_load_n(&envelope_from(member)->flag, __ATOMIC_ACQUIRE);
  return flag >> detail::kSignatureBits >= epoch_ ? flag : 0;
}

/// Yielding helps only if a member that has not arrived yet runs on this CPU.
bool EagerBuffers::shares_cpu_with_late_member() const {
  for (int member = 0; member < size_; ++member) {
    if (cpus_[member] == cpus_[rank_] && flag_from(member) == 0) return true;
  }
  return false;
}

void EagerBuffers::deliver(const detail::CollectiveCall& call, detail::Combine combine) const {
  using enum detail::Collective;
  const std::size_t bytes = call.count * call.width;
  const auto data_of = [&](int member) { return buffer_for(heaps_[rank_], member) + sizeof(Envelope); };
  if (call.kind == broadcast) {
    const bool has_it = call.root == rank_ && (call.root_keeps_its_own || call.to == call.from);
    if (!has_it) std::memcpy(call.to, data_of(call.root), bytes);
  } else if (call.kind == fcollect || call.kind == all_to_all) {
    for (int member = 0; member < size_; ++member) {
      std::memcpy(static_cast<std::byte*>(call.to) + member * bytes, data_of(member), bytes);
    }
  } else {
    // All members take the same operands in the same order, so they get the same bits.
    std::array<const void*, kMostMembers> sources{};
    for (int member = 0; member < size_; ++member) sources[member] = data_of(member);
    combine.apply(call.to, sources.data(), size_, call.count);
  }
}

}  // namespace railyard
