#pragma once

#include <array>

#include "runtime/host_path.hpp"

namespace railyard {

/// How the hosts of a small team meet if they can store to each other's heaps: each writes one letter to every other.
/// A letter is a flag and, starting in the same cache line, the data of a small collective, which so takes one step.
/// Where members share cores, each has to run only once for a meeting.
class Letterboxes {
 public:
  /// The first slots, which are taken first, each have so many bytes of the heap.
  static constexpr unsigned kSlots = 32;
  static constexpr std::size_t kSlotBytes = 8 << 10;

  /// Empties the slot's boxes, which start at that heap offset. Gives none to a team that cannot use them.
  static std::optional<Letterboxes> open(const HostPath& path, const detail::TeamData& team, std::uint64_t first_slot);

  /// Whether the call's data fits in the letters of one meeting.
  bool can_carry(const detail::CollectiveCall& call) const;

  /// `enclosed` is null for a bare meeting.
  void send(std::uint64_t epoch, std::uint64_t flag, const detail::CollectiveCall* enclosed) const;

  const std::uint64_t* flag_from(int member, std::uint64_t epoch) const {
    return reinterpret_cast<const std::uint64_t*>(box(heaps_[rank_], member, epoch));
  }

  /// Makes the call's result from the letters of all members.
  void deliver(std::uint64_t epoch, const detail::CollectiveCall& call, detail::Combine combine) const;

 private:
  static constexpr int kMostMembers = 16;

  /// A sender has two, since it can be one meeting ahead.
  std::byte* box(std::byte* heap, int sender, std::uint64_t epoch) const {
    return heap + (2 * static_cast<std::size_t>(sender) + epoch % 2) * box_bytes_;
  }

  int rank_ = 0;
  int size_ = 0;
  std::size_t box_bytes_ = 0;
  std::array<std::byte*, kMostMembers> heaps_{};  ///< The slot's boxes on each member.
};

}  // namespace railyard
