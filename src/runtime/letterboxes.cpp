#include "runtime/letterboxes.hpp"

#include <cstring>

namespace railyard {
namespace {

/// The flag comes first, padded to the alignment of any number.
constexpr std::size_t kEnvelopeBytes = 16;

/// Processors fetch lines in pairs.
constexpr std::size_t kLinePairBytes = 128;

/// Beyond this, a second meeting costs less than a second copy.
constexpr std::size_t kLongestLetter = 512;

}  // namespace

std::optional<Letterboxes> Letterboxes::open(const HostPath& path, const detail::TeamData& team,
                                             std::uint64_t first_slot) {
  if (!team.is_direct || team.slot >= kSlots || team.size < 2 || team.size > kMostMembers) return std::nullopt;
  Letterboxes boxes;
  boxes.rank_ = team.rank;
  boxes.size_ = team.size;
  boxes.box_bytes_ = kSlotBytes / 2 / team.size / kLinePairBytes * kLinePairBytes;
  for (int member = 0; member < team.size; ++member) {
    boxes.heaps_[member] = path.addressable(team.pe_of(member), first_slot + team.slot * kSlotBytes);
    if (boxes.heaps_[member] == nullptr) return std::nullopt;
  }
  std::memset(boxes.heaps_[team.rank], 0, kSlotBytes);
  return boxes;
}

bool Letterboxes::can_carry(const detail::CollectiveCall& call) const {
  using enum detail::Collective;
  const std::size_t bytes = call.count * call.width;
  if (bytes == 0 || bytes > std::min(kLongestLetter, box_bytes_ - kEnvelopeBytes)) return false;
  switch (call.kind) {
    case broadcast:
    case fcollect: return true;
    case all_to_all: return call.strides.to == 1 && call.strides.from == 1;
    case reduce:
    case reduce_scatter:
    case split: return call.width <= kEnvelopeBytes;
    default: return false;
  }
}

void Letterboxes::send(std::uint64_t epoch, std::uint64_t flag, const detail::CollectiveCall* enclosed) const {
  using enum detail::Collective;
  const bool gives = enclosed != nullptr && (enclosed->kind != broadcast || enclosed->root == rank_);
  const std::size_t bytes = gives ? enclosed->count * enclosed->width : 0;
  const std::size_t step = gives && (enclosed->kind == all_to_all || enclosed->kind == reduce_scatter) ? bytes : 0;
  // The caller's own letter comes last. With it, the result may overwrite the source.
  for (int left = size_, member = rank_; left != 0; --left) {
    member = member + 1 == size_ ? 0 : member + 1;
    std::byte* const letter = box(heaps_[member], rank_, epoch);
    if (gives)
      std::memcpy(letter + kEnvelopeBytes, static_cast<const std::byte*>(enclosed->from) + member * step, bytes);
    __atomic_store_n(reinterpret_cast<std::uint64_t*>(letter), flag, __ATOMIC_RELEASE);
  }
}

void Letterboxes::deliver(std::uint64_t epoch, const detail::CollectiveCall& call, detail::Combine combine) const {
  using enum detail::Collective;
  const std::size_t bytes = call.count * call.width;
  const auto data_of = [&](int member) { return box(heaps_[rank_], member, epoch) + kEnvelopeBytes; };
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
