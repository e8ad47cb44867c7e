#pragma once

// Queue pairs whose rings lie in memory of our own, so that kernels can post to them. Each family of NICs has its own
// calls for that. Failures are system errors that name the NIC.

#include <endian.h>

#include <railyard/detail/protocol.hpp>

#include "plan/routes/doorbell_choice.hpp"
#include "transport/verbs/pair_end.hpp"

namespace railyard::verbs {

/// One queue pair's part of the ring memory, which is page-aligned, and which the host may be unable to address.
struct RingSlot {
  static constexpr std::size_t kPageBytes = 4096;
  static constexpr std::size_t kEntryBytes = 64;  ///< bnxt_re's are smaller, but have a table behind them.

  std::byte* completions;  ///< A page.
  std::byte* ring;
  unsigned entries;

  static constexpr std::size_t bytes_for(unsigned entries) {
    return kPageBytes + std::max(kPageBytes, entries * kEntryBytes);
  }
};

/// Where a family keeps what, in bytes.
struct RingFormat {
  unsigned count_at;  ///< In a completion, as is the next.
  unsigned status_at;
  std::uint32_t failure_bits;  ///< Of the 32 bits there.

  /// The cause that an error completion gives. IBV_WC_WR_FLUSH_ERR if a later entry has overwritten it.
  ibv_wc_status (*cause_in)(std::span<const std::uint8_t, 64> completion);

  std::byte* (*record_in)(const RingSlot& slot);  ///< As SendQueue::record.

  /// The remote address of one of a ring's requests. 0 for an entry that was never used.
  std::uint64_t (*target_in)(std::span<const std::uint64_t> ring, std::size_t entry);
};

/// For mlx5 and ionic, which agree in this.
inline std::uint64_t big_endian_target_in(std::span<const std::uint64_t> ring, std::size_t entry) {
  return be64toh(ring[entry * RingSlot::kEntryBytes / sizeof ring[0] + 2]);
}

class DirectPair : public PairEnd {
 public:
  /// Asks the NIC. False too if it does not answer.
  virtual bool has_stopped() const = 0;

 protected:
  using PairEnd::PairEnd;
};

/// Its pairs must go before it does. One thread calls at a time.
class DirectNic {
 public:
  struct Parts {
    const Device& device;
    const Settings& settings;
    HeapMemory& rings;
    bool uses_dmabuf;  ///< Whether that is how this NIC reaches the GPU's heap.
  };

  virtual ~DirectNic() = default;

  virtual const RingFormat& format() const = 0;

  /// All its pairs share this register, so no job runs out of doorbell pages.
  virtual std::uint64_t* doorbell() const = 0;

  virtual std::unique_ptr<DirectPair> make_pair(const RingSlot& slot, Source source) = 0;
};

/// How many entries a family's ring needs for a send queue of that depth.
constexpr unsigned ring_entries(NicFamily family, unsigned depth) {
  // Broadcom's provider never fills the last 128 entries. An ionic ring takes a page at least.
  return family == NicFamily::bnxt_re ? std::max(2 * depth, 256U)
         : family == NicFamily::ionic ? std::max(depth, 64U)
                                      : depth;
}

std::unique_ptr<DirectNic> open_mlx5(const DirectNic::Parts& parts);
std::unique_ptr<DirectNic> open_bnxt(const DirectNic::Parts& parts);
std::unique_ptr<DirectNic> open_ionic(const DirectNic::Parts& parts);

}  // namespace railyard::verbs
