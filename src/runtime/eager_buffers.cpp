#include "runtime/eager_buffers.hpp"

#include <sched.h>

#include <cstring>

namespace railyard {
namespace {

/// A meeting starts with so many turns, each a yield or about a microsecond of polls. Those take no pause, which would
/// last as long as a near core's letter.
constexpr unsigned kEagerTurns = 12;
constexpr unsigned kPollsInATurn = 1024;

/// Processors fetch lines in pairs.
constexpr std::size_t kLinePairBytes = 128;

/// Beyond this, a second meeting costs less than a second copy.
constexpr std::size_t kLongestLetter = 512;

}  // namespace

std::optional<Letterboxes> Letterboxes::open(const HostPath& path, const detail::TeamData& team,
                                             std::uint64_t first_slot, bool is_permanent) {
  static_assert(2 * kMostMembers * sizeof(Envelope) <= kBoardBytes);
  if (!team.is_direct || team.slot >= kSlots || team.size < 2 || team.size > kMostMembers) return std::nullopt;
  Letterboxes boxes;
  boxes.rank_ = team.rank;
  boxes.size_ = team.size;
  boxes.cpus_.fill(-1);
  boxes.box_bytes_ = (kSlotBytes - kBoardBytes) / 2 / team.size / kLinePairBytes * kLinePairBytes;
  for (int member = 0; member < team.size; ++member) {
    boxes.heaps_[member] = path.addressable(team.pe_of(member), first_slot + team.slot * kSlotBytes);
    if (boxes.heaps_[member] == nullptr) return std::nullopt;
  }
  if (is_permanent) boxes.board_ = reinterpret_cast<Envelope*>(boxes.heaps_[0]);
  std::memset(boxes.heaps_[team.rank], 0, kSlotBytes);
  return boxes;
}

bool Letterboxes::can_carry(const detail::CollectiveCall& call) const {
  using enum detail::Collective;
  const std::size_t bytes = call.count * call.width;
  if (bytes == 0 || bytes > std::min(kLongestLetter, box_bytes_ - sizeof(Envelope))) return false;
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

void Letterboxes::send(std::uint64_t epoch, std::uint64_t flag, const detail::CollectiveCall* enclosed) {
  using enum detail::Collective;
  epoch_ = epoch;
  has_letters_ = enclosed != nullptr || board_ == nullptr;
  turns_left_ = kEagerTurns;
  cpus_[rank_] = sched_getcpu();
  const bool gives = enclosed != nullptr && (enclosed->kind != broadcast || enclosed->root == rank_);
  const std::size_t bytes = gives ? enclosed->count * enclosed->width : 0;
  const std::size_t step = gives && (enclosed->kind == all_to_all || enclosed->kind == reduce_scatter) ? bytes : 0;
  // The caller's own letter comes last. With it, the result may overwrite the source.
  for (int left = has_letters_ ? size_ : 0, member = rank_; left != 0; --left) {
    member = member + 1 == size_ ? 0 : member + 1;
    std::byte* const letter = box(heaps_[member], rank_);
    if (gives) {
      std::memcpy(letter + sizeof(Envelope), static_cast<const std::byte*>(enclosed->from) + member * step, bytes);
    }
    seal(reinterpret_cast<Envelope*>(letter), flag);
  }
  if (board_ != nullptr) seal(on_board(rank_), flag);
}

void Letterboxes::seal(Envelope* envelope, std::uint64_t flag) const {
  envelope->cpu = cpus_[rank_];
  __atomic_store_n(&envelope->flag, flag, __ATOMIC_RELEASE);
}

const Letterboxes::Envelope* Letterboxes::envelope_from(int member) const {
  return has_letters_ ? reinterpret_cast<const Envelope*>(box(heaps_[rank_], member)) : on_board(member);
}

std::uint64_t Letterboxes::receive(int member) {
  std::uint64_t flag = flag_from(member);
  while (flag == 0 && turns_left_ != 0) {
    --turns_left_;
    if (holds_up_a_member()) {
      sched_yield();
      cpus_[rank_] = sched_getcpu();
    }
    const unsigned polls = holds_up_a_member() ? 1 : kPollsInATurn;
    for (unsigned poll = 0; poll < polls && flag == 0; ++poll) flag = flag_from(member);
  }
  if (flag != 0) cpus_[member] = envelope_from(member)->cpu;
  return flag;
}

std::uint64_t Letterboxes::flag_from(int member) const {
  const std::uint64_t flag = __atomic_load_n(&envelope_from(member)->flag, __ATOMIC_ACQUIRE);
  return flag >> detail::kSignatureBits >= epoch_ ? flag : 0;
}

/// Giving up the core is of use only if a member that is still to come shares it.
bool Letterboxes::holds_up_a_member() const {
  for (int member = 0; member < size_; ++member) {
    if (cpus_[member] == cpus_[rank_] && flag_from(member) == 0) return true;
  }
  return false;
}

void Letterboxes::deliver(const detail::CollectiveCall& call, detail::Combine combine) const {
  using enum detail::Collective;
  const std::size_t bytes = call.count * call.width;
  const auto data_of = [&](int member) { return box(heaps_[rank_], member) + sizeof(Envelope); };
  if (call.kind == broadcast) {
    const bool has_it = call.root == rank_ && (call.root_keeps_its_own || call.to == call.from);
    if (!has_it) std::memcpy(call.to, data_of(call.root), bytes);
  } else if (call.kind == fcollect || call.kind == all_to_all) {
    for (int member = 0; member < size_; ++member) {
      std::memcpy(static_cast<std::byte*>(call.to) + member * bytes, data_of(member), bytes);
    }
  } else {
    // All members take the same operands in the same order, so they get the same bits.
    for (int member = 1; member < size_; ++member) {
      combine(call.to, member == 1 ? data_of(0) : call.to, data_of(member), call.count);
    }
  }
}

}  // namespace railyard
