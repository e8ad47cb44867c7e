// The library's own kernels: operations in a stream's order. Built once for each target.

#include <algorithm>
#include <railyard/launch.hpp>
#include <vector>

namespace railyard {
namespace {

using detail::Collective;
using detail::StreamOp;

constexpr unsigned kCopyThreads = target::kLanesRunTogether ? 512 : 1;
constexpr unsigned kTeamThreads = target::kLanesRunTogether ? 256 : 1;
constexpr std::size_t kMostCopyBlocks = target::kLanesRunTogether ? 64 : 1;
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

__global__ void control(Handle job, StreamOp op) {
  switch (op.kind) {
    case StreamOp::Kind::put_signal: job.put_signal<Thread, char>(nullptr, nullptr, 0, op.signal, op.pe); break;
    case StreamOp::Kind::wait: job.wait_until(op.signal.word, op.compare, op.signal.value); break;
    case StreamOp::Kind::quiet: job.quiet(); break;
    case StreamOp::Kind::barrier: job.barrier(); break;
    default: break;
  }
}

/// A kind that the compiler can see keeps the other algorithms out, here and below.
__global__ __launch_bounds__(kTeamThreads) void exchange(Handle job, detail::TeamData team, detail::CollectiveCall call,
                                                         detail::Arithmetic /*unused*/) {
  if (call.kind == Collective::broadcast) {
    detail::run_collective<Block>(job, team,
                                  {Collective::broadcast, call.to, call.from, call.count, call.width, call.root});
  } else if (call.kind == Collective::all_to_all) {
    detail::run_collective<Block>(job, team, {Collective::all_to_all, call.to, call.from, call.count, call.width});
  } else {
    detail::run_collective<Block>(job, team, {call.kind == Collective::sync ? Collective::sync : Collective::barrier});
  }
}

__global__ __launch_bounds__(kTeamThreads) void reduce(Handle job, detail::TeamData team, detail::CollectiveCall call,
                                                       detail::Arithmetic arithmetic) {
  call.kind = Collective::reduce;
  detail::reduce_numbers<Block>(job, team, call, arithmetic);
}

__global__ void update_for_host(void* word, detail::WordUpdate update, const detail::DeviceState* state) {
  const std::uint64_t old = update.width == 4 ? target::update(static_cast<std::uint32_t*>(word), update)
                                              : target::update(static_cast<std::uint64_t*>(word), update);
  target::store_release(&state->mailbox->fetched, old);
}

}  // namespace

std::vector<const void*> stream_kernels() {
  return {reinterpret_cast<const void*>(transfer), reinterpret_cast<const void*>(control),
          reinterpret_cast<const void*>(update_for_host), reinterpret_cast<const void*>(exchange),
          reinterpret_cast<const void*>(reduce)};
}

void launch_stream_op(const detail::HandleData& handle, const StreamOp& op, NativeStream stream) {
  const Grid single{1, 1, 0, stream};
  if (op.kind == StreamOp::Kind::atomic) {
    target::launch(update_for_host, single, op.to, op.update, handle.state);
    return;
  }
  if (op.bytes != 0) {
    const std::size_t blocks = std::min((op.bytes - 1) / kBytesPerBlock + 1, kMostCopyBlocks);
    const std::size_t share = ((op.bytes - 1) / blocks / 128 + 1) * 128;
    target::launch(transfer, {static_cast<unsigned>(blocks), kCopyThreads, 0, stream}, Handle(handle), op, share);
  }
  if (op.kind != StreamOp::Kind::put && op.kind != StreamOp::Kind::get) {
    target::launch(control, single, Handle(handle), op);
  }
}

void launch_stream_collective(const detail::HandleData& handle, const detail::TeamData& team,
                              const detail::CollectiveCall& call, detail::Arithmetic arithmetic, NativeStream stream) {
  target::launch(call.kind == Collective::reduce ? reduce : exchange, {1, kTeamThreads, 0, stream}, Handle(handle),
                 team, call, arithmetic);
}

}  // namespace railyard
