#include "transport/proxy/ring_reader.hpp"

#include <algorithm>

namespace railyard {

using detail::kUnwritten;
using detail::RequestOp;

constexpr std::uint64_t kBatch = 512;
constexpr std::uint64_t kStream = 128;
constexpr std::chrono::microseconds kLongestLinger{8};

/// Whether all of a request but its header has arrived.
static bool has_arguments(const detail::Request& request) {
  return request.remote != kUnwritten && request.local != kUnwritten && request.size != kUnwritten;
}

static std::uint64_t header_in(const detail::Request& request) {
  return __atomic_load_n(&request.header, __ATOMIC_ACQUIRE);
}

static void mark_free(std::span<detail::Request> slots) {
#pragma GCC unroll 4
  for (detail::Request& slot : slots) slot = {kUnwritten, kUnwritten, kUnwritten, kUnwritten};
}

RingReader::RingReader(std::span<detail::Request> ring, std::byte* bounce, detail::Mailbox& mailbox,
                       Dispatcher& dispatcher)
    : ring_(ring), bounce_(bounce), mailbox_(mailbox), dispatcher_(dispatcher) {
  mark_free(ring_);
  __atomic_store_n(&mailbox_.room, ring_.size(), __ATOMIC_RELEASE);
}

bool RingReader::step() {
  bool happened = drain();
  if (late_puts_) happened |= late_puts_->step();
  happened |= dispatcher_.poll();
  report();
  return happened;
}

/// A reader on the heels of a stream takes each cache line from the writer as that fills it, which slows both. So after
/// a large batch it stays away until the next one is whole, or for a few microseconds.
bool RingReader::lets_batch_grow() {
  if (!lingering_) return false;
  const std::uint64_t lead = std::min(2 * kBatch, ring_.size() / 2);
  if (!is_ready(consumed_ + lead) && lingering_->elapsed() < kLongestLinger) return true;
  lingering_.reset();
  return false;
}

bool RingReader::drain() {
  if (lets_batch_grow()) return true;
  const std::uint64_t first = consumed_;
  while (consumed_ < first + kBatch && is_ready(consumed_)) {
    const std::span<detail::Request> rest = ring_.subspan(consumed_ & (ring_.size() - 1));
    unescape(rest.front());
    const std::size_t count = carry_out(rest.first(std::min(rest.size(), first + kBatch - consumed_)));
    mark_free(rest.first(count));
    consumed_ += count;
  }
  if (consumed_ == first) return false;
  __atomic_store_n(&mailbox_.room, consumed_ + ring_.size(), __ATOMIC_RELEASE);
  if (consumed_ - first >= kStream) lingering_.emplace();
  batches_.push_back({dispatcher_.submit(), consumed_});
  return true;
}

void RingReader::report() {
  std::uint64_t completed = 0;
  for (; !batches_.empty() && dispatcher_.is_done(batches_.front().ticket); batches_.pop_front()) {
    completed = batches_.front().requests;
  }
  if (completed != 0) __atomic_store_n(&mailbox_.completed, completed, __ATOMIC_RELEASE);
}

std::uint64_t RingReader::last_ready() const {
  std::uint64_t end = consumed_ + ring_.size();
  while (end > consumed_ && !is_ready(end - 1)) --end;
  return end;
}

bool RingReader::is_ready(std::uint64_t request) const {
  const detail::Request& slot = ring_[request & (ring_.size() - 1)];
  return header_in(slot) != kUnwritten && has_arguments(slot);
}

void RingReader::put(int pe, std::uint64_t remote, Local from, std::size_t bytes) {
  if (!late_puts_ || !late_puts_->hold(pe, remote, from, bytes)) dispatcher_.put(pe, remote, from, bytes);
}

std::size_t RingReader::carry_out(std::span<const detail::Request> next) {
  const detail::Request& request = next[0];
  const std::uint64_t header = request.header;
  const auto op = static_cast<RequestOp>(header >> 8);
  const auto word_op = static_cast<WordOp>(header >> 16);
  const auto width = static_cast<std::uint8_t>(header >> 24);
  const auto pe = static_cast<int>(header >> 32);
  if (op == RequestOp::signal_set || op == RequestOp::signal_add || op == RequestOp::fence || op == RequestOp::quiet) {
    release_late_puts();
  }
  switch (op) {
    case RequestOp::put_value: {
      if (late_puts_) {
        put(pe, request.remote, Local::at(&request.local), width);
        break;
      }
      // A wavefront's puts mostly have one PE and one width, and so one header.
      std::size_t count = 1;
#pragma GCC unroll 4
      for (; count < next.size(); ++count) {
        if (header_in(next[count]) != header || !has_arguments(next[count])) break;
      }
      for (auto run = next.first(count); !run.empty();) run = run.subspan(dispatcher_.put_values(pe, run, width));
      return count;
    }
    case RequestOp::signal_set: dispatcher_.signal(pe, request.remote, WordOp::set, request.local); break;
    case RequestOp::signal_add: dispatcher_.signal(pe, request.remote, WordOp::add, request.local); break;
    case RequestOp::put_heap: put(pe, request.remote, Local::in_heap(request.local), request.size); break;
    case RequestOp::put_bounce: put(pe, request.remote, Local::at(bounce_slot(request.local)), request.size); break;
    case RequestOp::get_heap: dispatcher_.get(pe, request.remote, Local::in_heap(request.local), request.size); break;
    case RequestOp::get_bounce:
      dispatcher_.get(pe, request.remote, Local::at(bounce_slot(request.local)), request.size);
      break;
    case RequestOp::atomic: dispatcher_.atomic(pe, request.remote, {word_op, width, request.local, 0}, nullptr); break;
    case RequestOp::fetch_atomic:
      dispatcher_.atomic(pe, request.remote & ((std::uint64_t{1} << detail::kOffsetBits) - 1),
                         {word_op, width, request.local, request.size},
                         bounce_slot(request.remote >> detail::kOffsetBits));
      break;
    case RequestOp::notify: dispatcher_.notify(pe, request.remote, request.local); break;
    case RequestOp::fence: dispatcher_.fence(); break;
    case RequestOp::quiet: dispatcher_.quiet(); break;
  }
  return 1;
}

}  // namespace railyard
