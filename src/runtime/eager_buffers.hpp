#pragma once

#include <array>

#include "runtime/host_path.hpp"

namespace railyard {

/// How the hosts of a small team meet if they can store to each other's heaps: each writes one letter to every other.
/// A letter is a flag and, starting in the same cache line, the data of a small collective, which so takes one step.
/// Where members share cores, each has to run only once for a meeting.
///
/// A team that is never destroyed also has a board in its first member's heap, with all flags in a few cache lines.
/// Every meeting posts there, and one with no data needs no letters.
class EagerBuffers {
 public:
  /// The first slots, which are taken first, each have so many bytes of the heap.
  static constexpr unsigned kSlots = 32;
  static constexpr std::size_t kFlagTableBytes = 512;
  static constexpr std::size_t kSlotBytes = (8 << 10) + kFlagTableBytes;

  /// Empties the slot's boxes, which start at that heap offset. Gives none to a team that cannot use them.
  static std::optional<EagerBuffers> open(const HostPath& path, const detail::TeamData& team, std::uint64_t first_slot,
                                          bool is_permanent);

  /// Whether the call's data fits in the letters of one meeting.
  bool can_carry(const detail::CollectiveCall& call) const;

  /// Starts a meeting. The flag holds the epoch above the signature. `enclosed` is null for a bare one.
  void send(std::uint64_t epoch, std::uint64_t flag, const detail::CollectiveCall* payload);

  /// The flag of that member's letter, or 0 if it has not come. The first calls of a meeting wait a little.
  std::uint64_t receive(int member);

  /// Makes the call's result from the letters of all members.
  void deliver(const detail::CollectiveCall& call, detail::Combine combine) const;

 private:
  static constexpr int kMostMembers = 16;

  /// Starts each letter, and leaves what follows aligned for any number.
  struct alignas(16) Envelope {
    std::uint64_t flag;
    int cpu;
  };

  /// A sender has two, since it can be one meeting ahead.
  std::byte* buffer_for(std::byte* heap, int sender) const {
    return heap + kFlagTableBytes + (2 * static_cast<std::size_t>(sender) + epoch_ % 2) * buffer_bytes_;
  }

  Envelope* table_entry(int member) const { return flag_table_ + epoch_ % 2 * kMostMembers + member; }
  const Envelope* envelope_from(int member) const;
  void publish(Envelope* envelope, std::uint64_t flag) const;
  std::uint64_t flag_from(int member) const;
  bool shares_cpu_with_late_member() const;

  int rank_ = 0;
  int size_ = 0;
  std::size_t buffer_bytes_ = 0;
  std::array<std::byte*, kMostMembers> heaps_{};  ///< The slot's boxes on each member.
  std::array<int, kMostMembers> cpus_{};          ///< Where each last wrote a letter.
  Envelope* flag_table_ = nullptr;
  std::uint64_t epoch_ = 0;
  bool has_messages_ = false;  ///< The current meeting.
  unsigned spin_rounds_left_ = 0;
};

}  // namespace railyard
