#pragma once

#include <array>

#include "runtime/host_path.hpp"

namespace railyard {

/// The eager protocol for host collectives of a small team whose heaps are in host memory. Each member
/// writes one eager message to every other: a flag and, starting in the same cache line, the data of a small
/// collective. So a sync or a small collective takes one step, and members that share a core need to be scheduled only
/// once for it. Over the network a message is a put with a signal.
///
/// A direct team that is never destroyed also has a flag table in its first member's heap, which packs all members'
/// flags into a few cache lines. Every sync writes its flag there, and one without data sends no messages.
class EagerBuffers {
 public:
  static constexpr std::size_t kFlagTableBytes = 512;

  /// Beyond this, sending to each member takes longer than the rounds of a dissemination barrier.
  static constexpr int kMostOverNetwork = 8;

  /// The part of every member's heap that holds one team's buffers.
  struct Region {
    std::uint64_t offset;
    std::size_t bytes;
  };

  /// Clears this PE's buffers for the team. Empty if the team cannot use eager buffers.
  static std::optional<EagerBuffers> open(HostPath& path, const detail::TeamData& team, Region region,
                                          bool is_permanent);

  /// Whether the call's data fits in one eager message to each member.
  bool can_carry(const detail::CollectiveCall& call) const;

  /// Starts a sync. `flag` holds the epoch above the signature. `payload` is the call whose data goes along, or null.
  void send(std::uint64_t epoch, std::uint64_t flag, const detail::CollectiveCall* payload);

  /// That member's flag for the current sync, or 0 if it has not arrived. The first calls of a sync spin briefly.
  std::uint64_t receive(int member);

  /// Computes the call's result from the messages of all members.
  void deliver(const detail::CollectiveCall& call, detail::Combine combine) const;

 private:
  static constexpr int kMostMembers = 16;

  /// The header of each message. Its size keeps the data that follows aligned for any arithmetic type.
  struct alignas(16) Envelope {
    std::uint64_t flag;
    int cpu;
  };

  /// Each sender alternates between two buffers, since it can be one sync ahead of the receiver.
  std::byte* buffer_for(std::byte* heap, int sender) const {
    return heap + kFlagTableBytes + (2 * static_cast<std::size_t>(sender) + epoch_ % 2) * buffer_bytes_;
  }

  Envelope* table_entry(int member) const { return flag_table_ + epoch_ % 2 * kMostMembers + member; }
  const Envelope* envelope_from(int member) const;
  void send_over_network(int member, const void* data, std::size_t bytes, std::uint64_t flag) const;
  void publish(Envelope* envelope, std::uint64_t flag) const;
  std::uint64_t flag_from(int member) const;
  bool shares_cpu_with_late_member() const;

  HostPath* path_ = nullptr;
  bool is_direct_ = true;
  int rank_ = 0;
  int size_ = 0;
  std::size_t buffer_bytes_ = 0;
  std::array<std::byte*, kMostMembers> heaps_{};  ///< The team's buffers in each member's heap, if it is mapped.
  std::array<int, kMostMembers> pes_{};
  std::array<int, kMostMembers> cpus_{};  ///< The CPU from which each member last sent.
  Envelope* flag_table_ = nullptr;
  std::uint64_t epoch_ = 0;
  bool has_messages_ = false;  ///< Whether the current sync sends messages, or uses only the flag table.
  unsigned spin_rounds_left_ = 0;
};

}  // namespace railyard
