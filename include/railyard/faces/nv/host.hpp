#pragma once

// NVSHMEM's conventions, and the host calls that it does not share with other APIs.

#include <railyard/detail/api/host_calls.hpp>
#include <railyard/detail/api/job_calls.hpp>
#include <railyard/detail/api/module.hpp>
#include <railyard/detail/api/word_watch.hpp>
#include <railyard/faces/nv/types.hpp>

namespace railyard::nvshmem {

/// The traits that railyard/detail/api/handles.hpp describes.
struct RAILYARD_API Nvshmem {
  struct Host;
  using TeamHandle = nvshmem_team_t;

  /// NVSHMEM has no contexts.
  struct ContextHandle {
    bool operator==(const ContextHandle&) const = default;
  };
  static RAILYARD_ANYWHERE detail::ApiContext context_of(ContextHandle /*context*/) { return {}; }
  static RAILYARD_ANYWHERE ContextHandle context_handle(detail::ApiContext /*context*/) { return {}; }

  /// The second is seldom used, so it leaves the first slots, which have eager buffers, to the program.
  static constexpr unsigned kNodeSlot = 3, kSameRankSlot = detail::kTeamSlots - 1;

  /// The handle of a team that the program has made is its serial number times kTeamSlots, plus its slot.
  static RAILYARD_ANYWHERE std::uintptr_t team_number(TeamHandle team) {
    if (team >= NVSHMEM_TEAM_INVALID && team <= NVSHMEM_TEAM_SHARED) return static_cast<unsigned>(team + 1);
    const auto bits = static_cast<std::uint32_t>(team);
    const bool is_fixed = bits <= NVSHMEMX_TEAM_SAME_MYPE_NODE;
    const std::uintptr_t serial = is_fixed ? detail::kFixedSerial : bits / detail::kTeamSlots;
    const unsigned slot = !is_fixed                    ? bits % detail::kTeamSlots
                          : team == NVSHMEMX_TEAM_NODE ? +kNodeSlot
                                                       : +kSameRankSlot;
    return serial << detail::kTeamNumberSlotBits | slot;
  }
  static RAILYARD_ANYWHERE TeamHandle team_handle(std::uintptr_t number) {
    if (number <= detail::kSharedTeam) return static_cast<TeamHandle>(number) - 1;
    return static_cast<TeamHandle>((number >> detail::kTeamNumberSlotBits) * detail::kTeamSlots +
                                   detail::slot_numbered(number));
  }

  template <class T>
  static T* symmetric(T* address) {
    return address;
  }

  static constexpr int kEq = NVSHMEM_CMP_EQ, kNe = NVSHMEM_CMP_NE, kGt = NVSHMEM_CMP_GT, kGe = NVSHMEM_CMP_GE;
  static constexpr int kLt = NVSHMEM_CMP_LT, kLe = NVSHMEM_CMP_LE;
  static constexpr int kSignalSet = NVSHMEM_SIGNAL_SET, kSignalAdd = NVSHMEM_SIGNAL_ADD;
  static constexpr int kFailure = NVSHMEMX_ERROR_INVALID_VALUE;
  static constexpr const char* kPrefix = "NVSHMEM";
  static constexpr std::uintptr_t kContextNumbers = 2;
  static constexpr std::size_t kMaxCollectiveCount = std::size_t{1} << detail::kOffsetBits;
  static constexpr bool kHasKernels = true, kStagesCollectives = false, kOutsidersMaySync = false;
};

}  // namespace railyard::nvshmem

extern template class RAILYARD_API railyard::detail::HostCalls<railyard::nvshmem::Nvshmem>;

namespace railyard::nvshmem {

/// Any thread may call at any time, but programs compare the level with NVSHMEM's only one, so it rises only on
/// request.
RAILYARD_API int thread_level(int requested = NVSHMEM_THREAD_SERIALIZED);

/// Adds the calls that only NVSHMEM has on the host. Those that kernels have too go by KernelCalls' names.
struct RAILYARD_API Nvshmem::Host : detail::HostCalls<Nvshmem> {
  using HostCalls::HostCalls;

  // lifetime.cpp

  /// `current_device` is null on the CPU target, where all devices are one.
  int init(unsigned flags, const nvshmemx_init_attr_t* attributes, int (*current_device)()) const;
  int init_status() const;
  int make_id(nvshmemx_uniqueid_t* id) const;
  void finalize() const;
  [[noreturn]] void exit_all(int status) const;
  int make_queue_pairs(int count, nvshmemx_qp_handle_t** handles) const;

  /// Ends the job if the program has moved to another GPU than the heap's between init and its first allocation.
  void check_device() const;

  int my_pe() const { return detail::job_calls::my_pe(call()); }
  int n_pes() const { return detail::job_calls::n_pes(call()); }
  void* ptr_if_symmetric(const void* address, int pe) const { return detail::job_calls::ptr(call(), address, pe); }

  // calls.cpp

  void* multicast_ptr(TeamHandle team, const void* symmetric) const;
  int make_team_id(nvshmemx_team_uniqueid_t* id) const;
  int join_team(TeamHandle* team, const nvshmem_team_config_t* config, long mask, int size, int rank) const;
  void destroy_unless_predefined(TeamHandle team) const;
  int reduce(TeamHandle team, const detail::CollectiveCall& arguments, detail::Arithmetic arithmetic) const;

  /// Logs the reason as a warning, and returns the status.
  int refuse(const char* reason, int status = kFailure) const;

  void signal(std::uint64_t* word, std::uint64_t value, int op, int pe) const {
    put_signal(nullptr, nullptr, 0, 1, word, value, op, pe, true);
  }
};

/// The `core` of the calls that end in `_on_stream`. Each member does in the stream's order what HostCalls' does at
/// once.
class RAILYARD_API StreamCalls {
 public:
  StreamCalls(const char* call, NativeStream stream) : host_(call), stream_(stream) {}

  void put(void* to, const void* from, std::size_t count, std::size_t width, int pe, bool blocking) const;
  void get(void* to, const void* from, std::size_t count, std::size_t width, int pe, bool blocking) const;
  void put_signal(void* to, const void* from, std::size_t count, std::size_t width, std::uint64_t* word,
                  std::uint64_t value, int op, int pe, bool blocking) const;
  void put_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width, int pe) const;
  void get_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width, int pe) const;
  void quiet() const;

  void signal(std::uint64_t* word, std::uint64_t value, int op, int pe) const {
    put_signal(nullptr, nullptr, 0, 1, word, value, op, pe, true);
  }

  int collective(nvshmem_team_t team, const detail::CollectiveCall& call) const { return reduce(team, call, {}); }
  int reduce(nvshmem_team_t team, const detail::CollectiveCall& call, detail::Arithmetic arithmetic) const {
    return host_.enqueue_collective(team, call, arithmetic, stream_);
  }

  template <class T>
  void p(T* to, T value, int pe) const {
    put_value(to, detail::to_word(value), sizeof value, pe);
  }

  /// It has a result, so it waits for the stream.
  template <class T>
  T g(const T* from, int pe) const {
    synchronize();
    return host_.g(from, pe);
  }

  template <class T>
  void wait_all(const T* words, std::size_t count, const int* ignored, int code, detail::Given<T> reference,
                const detail::Given<T>* references) const {
    wait_for_words({words, sizeof(T), std::is_signed_v<T>, count, ignored, host_.comparison(code),
                    detail::to_word(reference), references});
  }

 private:
  void put_value(void* to, std::uint64_t value, unsigned width, int pe) const;
  void wait_for_words(const detail::WordWatch& watch) const;
  void synchronize() const;

  Nvshmem::Host host_;
  NativeStream stream_;
};

}  // namespace railyard::nvshmem
