// The library's own kernels: operations in a stream's order. Built once for each target.

#include <algorithm>
#include <railyard/launch.hpp>
#include <vector>

#include "gpu/element_kernels.hpp"
#include "gpu/send_queue_kernels.hpp"

#if defined(__CUDACC__) && CUDART_VERSION >= 12040
#define RAILYARD_HAS_MULTICAST
#include "gpu/vendor/multicast_sum.hpp"
#endif

namespace railyard {
namespace {

using detail::Arithmetic;
using detail::Collective;
using detail::CollectiveCall;
using detail::StreamOp;
using detail::TeamData;

[[maybe_unused]] constexpr unsigned kMostThreads = 1024;
constexpr unsigned kCopyThreads = 512;
constexpr unsigned kMostCopyBlocks = 64;
constexpr std::size_t kBytesPerBlock = 64 << 10;

__global__ void transfer(Handle job, StreamOp op, std::size_t share) {
  const std::size_t at = blockIdx.x * share;
  if (at >= op.bytes) return;
  const std::size_t bytes = op.bytes - at < share ? op.bytes - at : share;
  auto* const to = static_cast<char*>(op.to) + at;
  const auto* const from = static_cast<const char*>(op.from) + at;
  if (op.kind == StreamOp::Kind::get) {
    job.get<Block>(to, from, bytes, op.pe);
  } else {
    job.put<Block>(to, from, bytes, op.pe);
  }
}

__global__ void control(Handle job, StreamOp op, bool has_doorbells) {
  switch (op.kind) {
    case StreamOp::Kind::put_signal:
      if (has_doorbells) job.fence();  // the data took the send queues of other blocks, or the proxy
      job.put_signal<Thread, char>(nullptr, nullptr, 0, op.signal, op.pe);
      break;
    case StreamOp::Kind::wait: job.wait_until(op.signal.word, op.compare, op.signal.value); break;
    case StreamOp::Kind::quiet: job.quiet(); break;
    case StreamOp::Kind::barrier: job.barrier(); break;
    default: break;
  }
}

/// A Handle that moves elements of any width.
struct ElementJob : Handle {
  using Handle::Handle;
  using Handle::move_strided;
};

__global__ void transfer_strided(ElementJob job, StridedTransfer op) {
  job.move_strided<Block>(op.is_put, op.to, op.from, op.strides, op.count, op.width, op.pe);
  if (!op.is_put) job.quiet<Block>();
}

__global__ void put_value(Handle job, void* to, std::uint64_t value, unsigned width, int pe) {
  if (width == 1) job.p(static_cast<std::uint8_t*>(to), static_cast<std::uint8_t>(value), pe);
  if (width == 2) job.p(static_cast<std::uint16_t*>(to), static_cast<std::uint16_t>(value), pe);
  if (width == 4) job.p(static_cast<std::uint32_t*>(to), static_cast<std::uint32_t>(value), pe);
  if (width == 8) job.p(static_cast<std::uint64_t*>(to), value, pe);
}

template <class T>
RAILYARD_DEVICE void wait_for_all(const Handle& job, const detail::WordWatch& watch) {
  job.wait_all(Watch<T>{static_cast<const T*>(watch.words), watch.count, watch.compare, static_cast<T>(watch.reference),
                        static_cast<const T*>(watch.references), watch.ignored});
}

__global__ void wait_for_words(Handle job, detail::WordWatch watch) {
  if (watch.width == 2)
    watch.is_signed ? wait_for_all<std::int16_t>(job, watch) : wait_for_all<std::uint16_t>(job, watch);
  if (watch.width == 4)
    watch.is_signed ? wait_for_all<std::int32_t>(job, watch) : wait_for_all<std::uint32_t>(job, watch);
  if (watch.width == 8)
    watch.is_signed ? wait_for_all<std::int64_t>(job, watch) : wait_for_all<std::uint64_t>(job, watch);
}

// Each collective has its own kernel with a constant kind, so that it needs only the registers of one algorithm.

__global__ void team_sync(Handle job, TeamData team, CollectiveCall call, Arithmetic /*unused*/) {
  detail::run_collective<Block>(job, team, {call.kind == Collective::sync ? Collective::sync : Collective::barrier});
}

template <Collective Kind>
__global__ void __launch_bounds__(kMostThreads, 1)
    exchange(Handle job, TeamData team, CollectiveCall call, Arithmetic /*unused*/) {
  // In bytes, it needs no register for the width.
  const std::size_t width = Kind == Collective::all_to_all_shares ? call.width : 1;
  const int root = Kind == Collective::broadcast ? call.root : 0;
  detail::run_collective<WholeGrid>(
      job, team, {Kind, call.to, call.from, call.count * call.width, width, root, false, {}, call.shares});
}

/// Written out in a kernel, this would make Clang 15 copy the handle to the stack.
template <class T, class Reduction>
RAILYARD_DEVICE void reduce_in_grid(const Handle& job, const TeamData& team, const CollectiveCall& call,
                                    Reduction reduction) {
  detail::KernelCollective<WholeGrid, T, Reduction>(job, team, reduction).run(call);
}

template <Collective Kind>
__global__ void __launch_bounds__(kMostThreads, 1)
    reduce(Handle job, TeamData team, CollectiveCall call, Arithmetic arithmetic) {
  arithmetic.width = target::per_lane(static_cast<unsigned>(call.width));
  reduce_in_grid<std::byte>(job, team, {Kind, call.to, call.from, call.count, arithmetic.width},
                            detail::RuntimeArithmetic{arithmetic});
}

template <Collective Kind>
__global__ void __launch_bounds__(kMostThreads, 1)
    reduce_bytes(Handle job, TeamData team, CollectiveCall call, Arithmetic arithmetic) {
  const auto op = static_cast<Arithmetic::Op>(target::per_lane(static_cast<unsigned>(arithmetic.op)));
  // Natural or integer, so that no code is made for the other numbers.
  const auto number = static_cast<Arithmetic::Number>(target::per_lane(static_cast<unsigned>(arithmetic.number)) & 1);
  reduce_in_grid<std::byte>(job, team, {Kind, call.to, call.from, call.count, 1}, Arithmetic{op, number, 1});
}

/// The reductions that move the most data get vector code.
template <Collective Kind, class T>
__global__ void __launch_bounds__(kMostThreads, 1)
    sum(Handle job, TeamData team, CollectiveCall call, Arithmetic /*unused*/) {
  reduce_in_grid<T>(job, team, {Kind, call.to, call.from, call.count, sizeof(T)}, Sum());
}

template <Collective Kind>
decltype(&team_sync) kernel_for(Arithmetic arithmetic) {
  if (arithmetic.width == 1) return reduce_bytes<Kind>;
  if (arithmetic.op != Arithmetic::Op::sum) return reduce<Kind>;
  if (arithmetic.number == Arithmetic::Number::half) return sum<Kind, Half>;
  if (arithmetic.number == Arithmetic::Number::bfloat) return sum<Kind, BFloat16>;
  return arithmetic.number == Arithmetic::Number::real && arithmetic.width == sizeof(float) ? sum<Kind, float>
                                                                                            : reduce<Kind>;
}

decltype(&team_sync) kernel_for(Collective kind, Arithmetic arithmetic) {
  switch (kind) {
    case Collective::broadcast: return exchange<Collective::broadcast>;
    case Collective::collect: return exchange<Collective::collect>;
    case Collective::fcollect: return exchange<Collective::fcollect>;
    case Collective::all_to_all: return exchange<Collective::all_to_all>;
    case Collective::all_to_all_shares: return exchange<Collective::all_to_all_shares>;
    case Collective::reduce: return kernel_for<Collective::reduce>(arithmetic);
    case Collective::reduce_scatter: return kernel_for<Collective::reduce_scatter>(arithmetic);
    default: return team_sync;
  }
}

#ifdef RAILYARD_HAS_MULTICAST

template <class T>
__global__ void __launch_bounds__(kMostThreads, 1)
    multicast_sum(Handle job, TeamData team, CollectiveCall call, Arithmetic /*unused*/) {
  detail::KernelCollective<WholeGrid, T, Sum>(job, team).run(
      {Collective::reduce, call.to, call.from, call.count, sizeof(T)},
      vendor::MulticastSum<T>{job.data().multicast_offset});
}

/// Null for another type or operation, or where a later GPU runs code that was compiled for one without multicast.
decltype(&team_sync) multicast_kernel_for(Arithmetic arithmetic) {
  const auto plain = kernel_for<Collective::reduce>(arithmetic);
  const auto kernel = plain == sum<Collective::reduce, Half>       ? multicast_sum<Half>
                      : plain == sum<Collective::reduce, BFloat16> ? multicast_sum<BFloat16>
                      : plain == sum<Collective::reduce, float>    ? multicast_sum<float>
                                                                   : nullptr;
  cudaFuncAttributes attributes{};
  if (kernel != nullptr) {
    target::call_runtime([&] { return cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(kernel)); });
  }
  return attributes.ptxVersion >= 90 ? kernel : nullptr;
}

#else

decltype(&team_sync) multicast_kernel_for(Arithmetic /*arithmetic*/) { return nullptr; }

#endif

decltype(&team_sync) kernel_for(const detail::HandleData& handle, const TeamData& team, const CollectiveCall& call,
                                Arithmetic arithmetic) {
  const std::size_t bytes = call.count * call.width;
  const bool is_in_vectors =
      (reinterpret_cast<std::uintptr_t>(call.to) | reinterpret_cast<std::uintptr_t>(call.from) | bytes) % 16 == 0;
  if (call.kind == Collective::reduce && team.is_direct && team.size == handle.multicast_members && is_in_vectors &&
      !detail::is_eager(call.kind, team.size, bytes)) {
    if (const auto kernel = multicast_kernel_for(arithmetic)) return kernel;
  }
  return kernel_for(call.kind, arithmetic);
}

__global__ void update_for_host(void* word, detail::WordUpdate update, const detail::DeviceState* state) {
  const std::uint64_t old = update.width == 4 ? target::update(static_cast<std::uint32_t*>(word), update)
                                              : target::update(static_cast<std::uint64_t*>(word), update);
  target::store(&state->kernel_status->fetched, old);  // the host reads it once the kernel has ended
}

__global__ void read_clock(std::uint64_t* time) { target::store(time, target::now()); }

__global__ void quiet_for_host(detail::DeviceState* state) {
  // A running kernel may have set `has_posted` for a request that it has yet to publish, and will not set it again.
  const std::uint64_t used = target::load(&state->doorbells.send_queues_used);
  for (detail::SendQueueRef queue{state, Block::rank()}; used > queue.index; queue.index += Block::size()) {
    const std::uint64_t end = target::load(queue.published()) >> RAILYARD_PUBLISHED_SHIFT;
    if (end != target::load(&queue->reserved)) target::store(&state->kernel_status->has_posted, 1U);
  }
  detail::quiet_send_queues<Block>(state);
}

/// Waits for a request, unless it fails or the host gives up. A program's wait would end the job instead.
template <class Payload>
RAILYARD_DEVICE bool try_request(detail::SendQueueRef queue, std::uint64_t remote, Payload payload,
                                 SendQueueProbe* probe) {
  const std::uint64_t end =
      detail::slow_path([=] { return detail::post(queue, detail::Role::unawaited, remote, payload); });
  detail::SendProgress progress{};
  detail::poll_until(queue.state, [&] {
    progress = detail::progress_of(queue);
    return progress.has_failed || progress.completed >= static_cast<std::int64_t>(end) ||
           target::load(&probe->is_cancelled) != 0;
  });
  target::acquire();
  if (progress.has_failed) target::store(&probe->has_failed, 1U);
  return !progress.has_failed && progress.completed >= static_cast<std::int64_t>(end);
}

__global__ void probe_send_queues(detail::DeviceState* state, unsigned count, SendQueueProbe* probe) {
  using namespace detail;
  constexpr std::uint64_t kWord = offsetof(HeapHeader, kernel_probe_word);
  constexpr std::uint64_t kData = offsetof(HeapHeader, probe_data);
  constexpr std::uint64_t kValue = 0x0102030405060708;  // all PEs write the same
  std::uint64_t* const result = state->doorbells.results;
  const auto fetches = [=](SendQueueRef queue, auto payload) {
    target::store<std::uint64_t>(result, 0);
    if (!try_request(queue, kWord, payload, probe)) return false;
    if (target::load(result) != kValue) target::store(&probe->has_failed, 1U);
    return target::load(result) == kValue;
  };
  for (SendQueueRef queue{state, 0}; queue.index != count; ++queue.index) {
    const bool has_atomics = queue->before_add != RAILYARD_ORDER_BY_WAIT;
    const bool is_connected = queue->ring != nullptr;  // a peer may have refused it
    if (is_connected && (!try_request(queue, kData, HeapPayload{state->heap + kData, kProbeBytes, false}, probe) ||
                         !try_request(queue, kWord, ValuePayload{kValue, 0, sizeof kValue, false}, probe) ||
                         !fetches(queue, WordPayload{0, sizeof kValue}) ||
                         (has_atomics && !fetches(queue, AtomicPayload{0, 0, 0, true, false})))) {
      return;
    }
    target::store(&probe->passed, queue.index + 1);
  }
}

}  // namespace

void launch_send_queue_quiet(detail::DeviceState* state, NativeStream stream) {
  target::launch(quiet_for_host, {1, target::useful_width(target::kRowLanes), 0, stream}, state);
}

void launch_send_queue_probe(detail::DeviceState* state, unsigned count, SendQueueProbe* probe, NativeStream stream) {
  target::launch(probe_send_queues, {1, 1, 0, stream}, state, count, probe);
}

void launch_clock_reading(std::uint64_t* time, NativeStream stream) {
  target::launch(read_clock, {1, 1, 0, stream}, time);
}

void launch_strided(const detail::HandleData& handle, const StridedTransfer& transfer, NativeStream stream) {
  target::launch(transfer_strided, {1, target::useful_width(kCopyThreads), 0, stream}, ElementJob(handle), transfer);
}

void launch_put_value(const detail::HandleData& handle, void* to, std::uint64_t value, unsigned width, int pe,
                      NativeStream stream) {
  target::launch(put_value, {1, 1, 0, stream}, Handle(handle), to, value, width, pe);
}

void launch_wait_for_words(const detail::HandleData& handle, const detail::WordWatch& watch, NativeStream stream) {
  target::launch(wait_for_words, {1, 1, 0, stream}, Handle(handle), watch);
}

std::vector<const void*> stream_kernels() {
  using Number = Arithmetic::Number;
  std::vector kernels{reinterpret_cast<const void*>(transfer),
                      reinterpret_cast<const void*>(control),
                      reinterpret_cast<const void*>(update_for_host),
                      reinterpret_cast<const void*>(quiet_for_host),
                      reinterpret_cast<const void*>(read_clock),
                      reinterpret_cast<const void*>(probe_send_queues),
                      reinterpret_cast<const void*>(transfer_strided),
                      reinterpret_cast<const void*>(put_value),
                      reinterpret_cast<const void*>(wait_for_words),
                      reinterpret_cast<const void*>(reduce_bytes<Collective::reduce>),
                      reinterpret_cast<const void*>(reduce_bytes<Collective::reduce_scatter>)};
  for (auto kind = static_cast<int>(Collective::sync); kind <= static_cast<int>(Collective::reduce_scatter); ++kind) {
    for (const auto number : {Number::integer, Number::real, Number::half, Number::bfloat}) {
      const auto kernel = kernel_for(static_cast<Collective>(kind), {Arithmetic::Op::sum, number, sizeof(float)});
      const auto* const address = reinterpret_cast<const void*>(kernel);
      if (std::ranges::count(kernels, address) == 0) kernels.push_back(address);
    }
  }
#ifdef RAILYARD_HAS_MULTICAST
  for (const auto kernel : {multicast_sum<Half>, multicast_sum<BFloat16>, multicast_sum<float>}) {
    kernels.push_back(reinterpret_cast<const void*>(kernel));
  }
#endif
  return kernels;
}

void launch_stream_op(const detail::HandleData& handle, const StreamOp& op, NativeStream stream) {
  const Grid single{1, 1, 0, stream};
  if (op.kind == StreamOp::Kind::atomic) {
    target::launch(update_for_host, single, op.to, op.update, handle.state);
    return;
  }
  if (op.bytes != 0) {
    const std::size_t blocks =
        std::min<std::size_t>((op.bytes - 1) / kBytesPerBlock + 1, target::useful_width(kMostCopyBlocks));
    const std::size_t share = ((op.bytes - 1) / blocks / 128 + 1) * 128;
    const Grid grid{static_cast<unsigned>(blocks), target::useful_width(kCopyThreads), 0, stream};
    target::launch(transfer, grid, Handle(handle), op, share);
  }
  if (op.kind != StreamOp::Kind::put && op.kind != StreamOp::Kind::get) {
    target::launch(control, single, Handle(handle), op, handle.has_doorbells);
  }
}

void launch_stream_collective(const detail::HandleData& handle, const detail::TeamData& team,
                              const detail::CollectiveCall& call, detail::Arithmetic arithmetic, NativeStream stream) {
  const auto kernel = kernel_for(handle, team, call, arithmetic);
  Grid grid{1, target::useful_width(kCopyThreads), 0, stream};
  const bool visits_all = call.kind != Collective::broadcast && call.kind != Collective::reduce;
  // Only the kernel can read the shares of an all-to-all.
  const std::size_t wanted = call.kind == Collective::all_to_all_shares
                                 ? team.size
                                 : call.count * call.width * (visits_all ? team.size : 1) / kBytesPerBlock;
  if (wanted > 1) {
    // The blocks wait for each other. They leave room for the collectives of three other teams.
    const std::size_t room = std::max<std::size_t>(target::resident_blocks(kernel, grid) / 4, 1);
    grid.blocks.x = std::min({wanted, room, std::size_t{target::useful_width(kMostCopyBlocks)}});
  }
  target::launch(kernel, grid, Handle(handle), team, call, arithmetic);
}

}  // namespace railyard
