#pragma once

// The rings that a provider shares with its NIC, in terms that are the same for all families.

#include <infiniband/verbs.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#define NIC_SIM_API [[gnu::visibility("default")]]

namespace nic_sim {

/// Ends the process: the provider or the program has done what no NIC accepts.
[[noreturn]] NIC_SIM_API void reject(const std::string& what);

template <class T>
T load_le(const std::byte* at) {
  T value;
  std::memcpy(static_cast<void*>(&value), at, sizeof value);
  return value;
}

template <class T>
T reversed(T value) {
  return static_cast<T>(__builtin_bswap64(value) >> (64 - 8 * sizeof value));
}

template <class T>
T load_be(const std::byte* at) {
  return reversed(load_le<T>(at));
}

template <class T>
void store_le(std::byte* at, T value) {
  std::memcpy(at, &value, sizeof value);
}

template <class T>
void store_be(std::byte* at, T value) {
  store_le(at, reversed(value));
}

struct Segment {
  std::uint64_t address;
  std::uint32_t key;
  std::uint32_t length;
};

enum class Op : std::uint8_t { send, write, read, compare_swap, fetch_add };

constexpr bool fetches(Op op) { return op >= Op::read; }

struct WorkRequest {
  Op op = Op::send;
  bool is_signalled = false;
  bool is_fenced = false;
  std::optional<std::uint32_t> immediate;
  std::uint64_t remote = 0;
  std::uint32_t remote_key = 0;
  std::uint64_t operand = 0;
  std::uint64_t compare = 0;
  std::vector<Segment> segments;
  std::string inline_data;
  std::uint32_t tag = 0;  ///< What the family's completion says about it.

  std::uint64_t bytes() const {
    std::uint64_t sum = inline_data.size();
    for (const Segment& segment : segments) sum += segment.length;
    return sum;
  }
};

struct Receive {
  std::vector<Segment> segments;
  std::uint32_t tag = 0;
};

/// What has used a receive up.
struct Arrival {
  ibv_wc_status status = IBV_WC_SUCCESS;
  Op op = Op::send;
  std::uint32_t bytes = 0;
  std::optional<std::uint32_t> immediate;
};

struct CompletionRing {
  std::byte* entries = nullptr;
  std::uint32_t depth = 0;
  std::uint32_t stride = 0;
  const std::byte* record = nullptr;  ///< Where mlx5 keeps a count of consumed entries. The others ring a doorbell.
  std::uint32_t consumer = 0;
  std::uint64_t produced = 0;
  bool has_overrun = false;
  bool is_collapsed = false;  ///< Each completion overwrites the first entry, and none is consumed.

  bool is_odd_lap() const { return produced / depth % 2 != 0; }

  /// The byte at `owner` hands the entry over, so it goes last.
  void push(const std::byte* entry, std::size_t owner) {
    if (is_collapsed) return overwrite(entry);
    has_overrun |= record != nullptr ? ((produced - load_be<std::uint32_t>(record)) & 0xffffff) >= depth
                                     : (produced + 1) % depth == consumer;
    if (has_overrun) return;
    std::byte* const slot = entries + produced++ % depth * stride;
    std::memcpy(slot, entry, owner);
    std::memcpy(slot + owner + 1, entry + owner + 1, stride - owner - 1);
    __atomic_store_n(reinterpret_cast<unsigned char*>(slot + owner), static_cast<unsigned char>(entry[owner]),
                     __ATOMIC_RELEASE);
  }

  /// A NIC writes an entry at once. Here it goes from its end, so that a count comes after its status.
  void overwrite(const std::byte* entry) const {
    for (std::size_t at = stride; at != 0;) {
      at -= sizeof(std::uint32_t);
      __atomic_store_n(reinterpret_cast<std::uint32_t*>(entries + at), load_le<std::uint32_t>(entry + at),
                       __ATOMIC_RELEASE);
    }
  }
};

class ReceiveRing {
 public:
  virtual ~ReceiveRing() = default;
  virtual std::optional<Receive> next() = 0;

  std::uint32_t producer = 0;  ///< From the last doorbell.
};

/// Where a send ring lies.
struct RingPlace {
  std::byte* start;
  std::uint32_t entries;  ///< For bnxt_re, what its doorbell counts.
  std::byte* record;      ///< mlx5's doorbell record, or bnxt_re's table of packet sequence numbers.
};

/// A queue pair's send ring, and the form of all its completions.
class SendRing {
 public:
  virtual ~SendRing() = default;
  virtual RingPlace place() const = 0;
  virtual void start(std::uint32_t /*first_psn*/, std::uint32_t /*mtu*/) {}
  virtual void ring(std::uint32_t index) { producer_ = index; }
  virtual std::optional<WorkRequest> next() = 0;

  /// Called for each request in turn, signalled or not, and with IBV_WC_WR_FLUSH_ERR for those behind an error.
  virtual void complete(CompletionRing& ring, const WorkRequest& request, ibv_wc_status status) = 0;
  virtual void complete(CompletionRing& ring, const Receive& receive, const Arrival& arrival) = 0;

  /// The queue pair has entered the error state. Some providers then make up the flushed completions themselves.
  virtual void report_stop(CompletionRing& /*sends*/, CompletionRing& /*receives*/) {}

 protected:
  std::uint32_t producer_ = 0;
};

}  // namespace nic_sim
