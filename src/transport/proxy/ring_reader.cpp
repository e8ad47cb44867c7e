#include "transport/proxy/ring_reader.hpp"

#include <algorithm>

namespace railyard {
namespace {

using detail::kUnwritten;

constexpr std::uint64_t kBatch = 512;

/// Whether all of a request but its header has arrived.
bool has_arguments(const detail::Request& request) {
  return request.remote != kUnwritten && request.local != kUnwritten && request.size != kUnwritten;
}

std::uint64_t header_in(const detail::Request& request) { return __atomic_load_n(&request.header, __ATOMIC_ACQUIRE); }

void mark_free(std::span<detail::Request> slots) {
#pragma GCC unroll 8
  for (detail::Request& slot : slots) slot = {kUnwritten, kUnwritten, kUnwritten, kUnwritten};
}

}  // namespace

RingReader::RingReader(const Memory& memory, Dispatcher& dispatcher)
    : memory_(memory), dispatcher_(dispatcher), is_awaited_(memory.completed.size()) {
  mark_free(memory_.ring);
  __atomic_store_n(&memory_.progress->room, memory_.ring.size(), __ATOMIC_RELEASE);
}

bool RingReader::progress() {
  const bool happened = waits_for_a_full_batch() || read_batch();
  return (late_puts_ && late_puts_->step()) || happened;
}

/// A reader that follows a fast writer closely takes each cache line away while it is being filled, which slows both.
/// So after a large batch it waits until the writer is well ahead, or for a few microseconds.
bool RingReader::waits_for_a_full_batch() {
  constexpr std::chrono::microseconds kLongestWait{8};
  if (!since_large_batch_) return false;
  const std::uint64_t lead = std::min(2 * kBatch, memory_.ring.size() / 2);
  if (!is_ready(consumed_ + lead) && since_large_batch_->elapsed() < kLongestWait) return true;
  since_large_batch_.reset();
  return false;
}

bool RingReader::read_batch() {
  constexpr std::uint64_t kLargeBatch = 128;
  const std::uint64_t first = consumed_;
  while (consumed_ < first + kBatch && is_ready(consumed_)) {
    const std::span<detail::Request> rest = memory_.ring.subspan(consumed_ & (memory_.ring.size() - 1));
    const std::size_t count = carry_out(rest.first(std::min(rest.size(), first + kBatch - consumed_)));
    if (count == 0) break;
    mark_free(rest.first(count));
    consumed_ += count;
  }
  if (consumed_ == first) return false;
  __atomic_store_n(&memory_.progress->room, consumed_ + memory_.ring.size(), __ATOMIC_RELEASE);
  if (consumed_ - first >= kLargeBatch) since_large_batch_.emplace();
  for (const int pe : awaited_pes_) {
    dispatcher_.checkpoint(pe, {&memory_.completed[pe], consumed_});
    is_awaited_[pe] = false;
  }
  awaited_pes_.clear();
  dispatcher_.submit();
  return true;
}

std::uint64_t RingReader::ready_end() const {
  std::uint64_t end = consumed_ + memory_.ring.size();
  while (end > consumed_ && !is_ready(end - 1)) --end;
  return end;
}

bool RingReader::is_ready(std::uint64_t number) const {
  const detail::Request& slot = memory_.ring[number & (memory_.ring.size() - 1)];
  return header_in(slot) != kUnwritten && has_arguments(slot);
}

std::size_t RingReader::carry_out(std::span<detail::Request> next) {
  detail::Request& request = next[0];
  const auto op = static_cast<detail::RequestOp>(request.header >> 8 & 0xff);
  const auto word_op = static_cast<WordOp>(request.header >> 16);
  const auto width = static_cast<std::uint8_t>(request.header >> 24);
  const auto pe = static_cast<int>(request.header >> 32);
  if (op == RAILYARD_REQUEST_FENCE || op == RAILYARD_REQUEST_QUIET) {
    release_late_puts();
    op == RAILYARD_REQUEST_FENCE ? dispatcher_.fence() : dispatcher_.quiet({&memory_.progress->quieted, consumed_ + 1});
    return 1;
  }
  if (dispatcher_.is_congested(pe)) return 0;
  detail::unescape(request);
  if (request.remote >= dispatcher_.extent() && op != RAILYARD_REQUEST_FETCH_ATOMIC) [[unlikely]] {
    request.remote = dispatcher_.place_at(request.remote, width != 0 ? width : request.size, pe);
  }
  switch (op) {
    case RAILYARD_REQUEST_PUT_VALUE: return put_values(pe, next, width);
    case RAILYARD_REQUEST_NOTIFY: dispatcher_.notify(pe, request.remote, request.local); return 1;
    case RAILYARD_REQUEST_SIGNAL_SET:
    case RAILYARD_REQUEST_SIGNAL_ADD:
      release_late_puts();
      dispatcher_.signal(pe, request.remote, op == RAILYARD_REQUEST_SIGNAL_SET ? WordOp::set : WordOp::add,
                         request.local);
      break;
    case RAILYARD_REQUEST_PUT_HEAP:
      put(pe, request.remote, dispatcher_.locate(request.local, request.size), request.size);
      break;
    case RAILYARD_REQUEST_PUT_BOUNCE:
      put(pe, request.remote, Local::at(bounce_slot(request.local)), request.size);
      break;
    case RAILYARD_REQUEST_GET_HEAP:
      dispatcher_.get(pe, request.remote, dispatcher_.locate(request.local, request.size), request.size);
      break;
    case RAILYARD_REQUEST_GET_BOUNCE:
      dispatcher_.get(pe, request.remote, Local::at(bounce_slot(request.local)), request.size);
      break;
    case RAILYARD_REQUEST_ATOMIC:
      dispatcher_.atomic(pe, request.remote, {word_op, width, request.local, 0}, nullptr);
      break;
    case RAILYARD_REQUEST_FETCH_ATOMIC:
      dispatcher_.atomic(pe, request.remote & ((std::uint64_t{1} << detail::kOffsetBits) - 1),
                         {word_op, width, request.local, request.size},
                         bounce_slot(request.remote >> detail::kOffsetBits));
      break;
    case RAILYARD_REQUEST_FENCE:
    case RAILYARD_REQUEST_QUIET: break;
  }
  if (!is_awaited_[pe]) awaited_pes_.push_back(pe);
  is_awaited_[pe] = true;
  return 1;
}

/// A wavefront's puts mostly have one PE and one width, and so one header. They go to the link as one run.
std::size_t RingReader::put_values(int pe, std::span<const detail::Request> next, std::size_t width) {
  if (late_puts_ && late_puts_->hold(pe, next[0].remote, Local::at(&next[0].local), width)) return 1;
  if (late_puts_) next = next.first(1);
  const std::uint64_t header = next[0].header;
  const std::uint64_t last_place = dispatcher_.extent() - width;  // far below kUnwritten
  auto end = next.begin() + 1;
#pragma GCC unroll 8
  for (; end != next.end(); ++end) {
    if (header_in(*end) != header || end->remote > last_place || end->local == kUnwritten || end->size == kUnwritten)
      break;
  }
  return dispatcher_.put_values(pe, {next.begin(), end}, width);
}

void RingReader::put(int pe, std::uint64_t remote, Local from, std::size_t bytes) {
  if (!late_puts_ || !late_puts_->hold(pe, remote, from, bytes)) dispatcher_.put(pe, remote, from, bytes);
}

}  // namespace railyard
