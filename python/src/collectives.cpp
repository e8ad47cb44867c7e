#include "collectives.hpp"

#include <algorithm>
#include <railyard/host.hpp>
#include <railyard/stream.hpp>

namespace railyard::python {
namespace {

using detail::Arithmetic;
using detail::Collective;

constexpr std::size_t kLeastStageBytes = 32 << 10;
constexpr std::size_t kMostStageBytes = 16 << 20;

/// Where the host itself copies and reduces, a piece should stay in its core's cache from the first copy to the last.
constexpr std::size_t kCachedStageBytes = 256 << 10;

/// Pieces start at multiples of this, which suits any type and a GPU's vectors.
constexpr std::size_t kPieceAlignment = 16;

Arithmetic arithmetic_for(nb::dlpack::dtype dtype, Arithmetic::Op op) {
  using Code = nb::dlpack::dtype_code;
  using enum Arithmetic::Number;
  using enum Arithmetic::Op;
  const auto code = static_cast<Code>(dtype.code);
  const auto width = static_cast<std::uint8_t>(dtype.bits / 8);
  if (code == Code::Int && width <= 8) return {op, integer, width};
  if (code == Code::UInt && width <= 8) return {op, natural, width};
  if (code == Code::Float && width >= 2 && width <= 8) return {op, width == 2 ? half : real, width};
  if (code == Code::Bfloat && width == 2) return {op, bfloat, width};
  if (code == Code::Bool) return {op == sum ? max : op, natural, width};
  if (code == Code::Complex && width >= 8 && op == sum) return {op, real, static_cast<std::uint8_t>(width / 2)};
  if (code == Code::Complex) refuse("complex64 and complex128 can only be summed; pass op=\"sum\"");
  refuse("this dtype of {} bits can be moved, but not reduced; convert the arrays to a wider type", dtype.bits);
}

unsigned digest_of(std::initializer_list<std::uint64_t> values) {
  std::uint64_t digest = 0;
  for (const std::uint64_t value : values) digest = (digest ^ digest >> 29 ^ value) * 0x9e3779b97f4a7c15;
  return static_cast<unsigned>(digest >> 32);
}

}  // namespace

/// An array is one block, or a block for each member.
struct Collectives::Blocks {
  std::byte* to;
  const std::byte* from;
  std::size_t in_to;
  std::size_t in_from;
  std::size_t bytes;  ///< Of one block.
  std::optional<Arithmetic> arithmetic;
  unsigned dtype;

  void run(const Request& request, std::byte* target, const std::byte* source, std::size_t size, unsigned place) const {
    const std::size_t width = arithmetic ? arithmetic->width : 1;
    detail::run_collective(request.team, {request.kind, target, source, size / width, width, request.root}, arithmetic,
                           request.where, digest_of({dtype, bytes, place}));
  }
};

Collectives::Collectives()
    : heap_(detail::heap_extent()),
      stage_bytes_(std::clamp(std::bit_floor(heap_.capacity / 32), kLeastStageBytes, kMostStageBytes)) {
  host_.buffer = allocate<std::byte>(2 * stage_bytes_, 256);
  streams_.buffer = host_.buffer + stage_bytes_;
}

bool Collectives::run(const Request& request, Operand& to, Operand& source) {
  if (!request.team) refuse("this PE is not in the team; only a team's members may call its collectives");
  const Collective kind = request.kind;
  const std::size_t members = request.team.n_pes();
  const std::size_t in_to = kind == Collective::fcollect || kind == Collective::all_to_all ? members : 1;
  const std::size_t in_from = kind == Collective::reduce_scatter || kind == Collective::all_to_all ? members : 1;
  in_to == in_from ? to.require_like(source) : to.require_like(source, in_to, in_from);
  if (to.count() % in_to != 0) {
    refuse("{} elements cannot be shared among {} members; pass a multiple of that", to.count(), members);
  }
  Blocks blocks{to.to_write(), source.to_read(), in_to, in_from, to.bytes() / in_to};
  blocks.dtype = to.dtype().code << 8 | to.dtype().bits;
  if (kind == Collective::reduce || kind == Collective::reduce_scatter) {
    blocks.arithmetic = arithmetic_for(to.dtype(), request.op);
  }

  const std::uintptr_t to_at =
      reinterpret_cast<std::uintptr_t>(blocks.to) - reinterpret_cast<std::uintptr_t>(heap_.start);
  const std::uintptr_t from_at =
      reinterpret_cast<std::uintptr_t>(blocks.from) - reinterpret_cast<std::uintptr_t>(heap_.start);
  const bool overlap = to_at - from_at < source.bytes() || from_at - to_at < to.bytes();
  if (overlap && (std::max(to_at, from_at) - std::min(to_at, from_at)) % blocks.bytes != 0) {
    refuse("`to` and `source` overlap in part; pass the same array, one member's block of it, or separate arrays");
  }
  const bool works_in_place = kind == Collective::reduce || kind == Collective::broadcast;
  const bool is_staged =
      blocks.bytes != 0 && (to_at >= heap_.capacity || from_at >= heap_.capacity || (overlap && !works_in_place));
  if (is_staged) {
    run_staged(request, blocks);
  } else if (blocks.bytes == 0) {
    blocks.run(request, host_.buffer, host_.buffer, 0, 0);
  } else {
    blocks.run(request, blocks.to, blocks.from, blocks.bytes, digest_of({to_at, from_at}));
  }
  to.unpack();
  return is_staged;
}

void Collectives::run_staged(const Request& request, const Blocks& blocks) {
  const Where where = request.where;
  Stage& stage = where ? streams_ : host_;
  // To wait instead could deadlock: another PE may have let its other thread go first.
  const std::unique_lock lock(stage.mutex, std::try_to_lock);
  if (!lock) refuse("another thread is in a collective of arrays outside the heap; use arrays from railyard.empty()");
  if (where) {
    if (last_stream_ && last_stream_ != where) synchronize(*last_stream_);
    last_stream_ = std::nullopt;
  }

  const int me = my_pe();
  const bool works_in_place = request.kind == Collective::reduce || request.kind == Collective::broadcast;
  const bool is_cached = !where && heap_.gpu < 0 && request.team.data().is_direct;
  const std::size_t room = is_cached ? std::min(stage_bytes_, kCachedStageBytes) : stage_bytes_;
  const std::size_t most =
      room / (works_in_place ? 1 : blocks.in_to + blocks.in_from) / kPieceAlignment * kPieceAlignment;
  if (most == 0) refuse("the team is too large for the staging buffer; raise RAILYARD_HEAP_SIZE");
  std::byte* const in = stage.buffer;
  std::byte* const out = works_in_place ? in : in + blocks.in_from * most;
  const bool sends = request.kind != Collective::broadcast || request.team.my_pe() == request.root;

  for (std::size_t done = 0; done < blocks.bytes; done += most) {
    const std::size_t piece = std::min(most, blocks.bytes - done);
    for (std::size_t block = 0; sends && block < blocks.in_from; ++block) {
      const std::byte* const from = blocks.from + block * blocks.bytes + done;
      where ? OnStream(*where).put(in + block * piece, from, piece, me) : put(in + block * piece, from, piece, me);
    }
    if (where) last_stream_ = where;
    blocks.run(request, out, in, piece, 0);
    for (std::size_t block = 0; block < blocks.in_to; ++block) {
      std::byte* const to = blocks.to + block * blocks.bytes + done;
      where ? OnStream(*where).get(to, out + block * piece, piece, me) : get(to, out + block * piece, piece, me);
    }
  }
}

void Collectives::forget(NativeStream stream) {
  const std::lock_guard lock(streams_.mutex);
  if (last_stream_ == stream) last_stream_ = std::nullopt;
}

}  // namespace railyard::python
