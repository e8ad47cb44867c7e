#include "transport/ring_reader.hpp"

#include <bit>

namespace railyard {

using detail::RequestOp;

constexpr std::uint64_t kBatch = 512;
constexpr std::uint64_t kStream = 128;
constexpr std::chrono::microseconds kLongestLinger{8};

static bool is_amd() {
#if defined(__x86_64__)
  return __builtin_cpu_is("amd") != 0;
#else
  return false;
#endif
}

RingReader::RingReader(std::span<detail::Request> ring, std::byte* bounce, detail::Mailbox& mailbox,
                       Dispatcher& dispatcher, bool is_filled_by_cpus)
    : ring_(ring),
      depth_bits_(std::countr_zero(ring.size())),
      bounce_(bounce),
      mailbox_(mailbox),
      dispatcher_(dispatcher),
      takes_lines_(is_filled_by_cpus && is_amd()) {}

bool RingReader::step() {
  bool happened = drain();
  happened |= dispatcher_.poll();
  report();
  return happened;
}

/// A reader on the heels of a stream takes each cache line from the writer as that fills it, which slows both. So after
/// a large batch it stays away until the next one is whole, or for a few microseconds.
bool RingReader::lets_batch_grow() {
  if (!lingering_) return false;
  const std::uint64_t lead = std::min(2 * kBatch, ring_.size() / 2);
  if (header_if_ready(consumed_ + lead) == 0 && lingering_->elapsed() < kLongestLinger) return true;
  lingering_.reset();
  return false;
}

bool RingReader::drain() {
  if (lets_batch_grow()) return true;
  const std::uint64_t first = consumed_;
  while (consumed_ < first + kBatch) {
    const std::uint64_t header = header_if_ready(consumed_);
    if (header == 0) break;
    const std::span<detail::Request> rest = ring_.subspan(consumed_ & (ring_.size() - 1));
    const std::size_t count = carry_out(rest.first(std::min(rest.size(), first + kBatch - consumed_)), header);
    if (takes_lines_) take_lines(rest.first(count));
    consumed_ += count;
  }
  if (consumed_ == first) return false;
  __atomic_store_n(&mailbox_.consumed, consumed_, __ATOMIC_RELEASE);
  if (consumed_ - first >= kStream) lingering_.emplace();
  batches_.push_back({dispatcher_.submit(), consumed_});
  return true;
}

/// Between the dies of an EPYC, a core fetches a line that another has written four times as fast as it regains one
/// that they share. So each line gets a store, except in a run too short to be a stream.
void RingReader::take_lines(std::span<detail::Request> read) {
  for (; read.size() >= 8; read = read.subspan(8)) read[0].size = read[2].size = read[4].size = read[6].size = 0;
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
  while (end > consumed_ && header_if_ready(end - 1) == 0) --end;
  return end;
}

std::uint64_t RingReader::header_if_ready(std::uint64_t request) const {
  const std::uint64_t header = __atomic_load_n(&ring_[request & (ring_.size() - 1)].header, __ATOMIC_ACQUIRE);
  return static_cast<std::uint8_t>(header) == detail::lap_of(request, depth_bits_) ? header : 0;
}

std::size_t RingReader::carry_out(std::span<const detail::Request> next, std::uint64_t header) {
  const detail::Request& request = next[0];
  const auto op = static_cast<RequestOp>(header >> 8);
  const auto word_op = static_cast<WordOp>(header >> 16);
  const auto width = static_cast<std::uint8_t>(header >> 24);
  const auto pe = static_cast<int>(header >> 32);
  switch (op) {
    case RequestOp::put_value: {
      // A wavefront's puts mostly have one PE and one width, and so one header.
      std::size_t count = 1;
#pragma GCC unroll 4
      for (; count < next.size(); ++count) {
        if (__atomic_load_n(&next[count].header, __ATOMIC_ACQUIRE) != header) break;
      }
      for (auto run = next.first(count); !run.empty();) run = run.subspan(dispatcher_.put_values(pe, run, width));
      return count;
    }
    case RequestOp::signal_set: dispatcher_.signal(pe, request.remote, WordOp::set, request.local); break;
    case RequestOp::signal_add: dispatcher_.signal(pe, request.remote, WordOp::add, request.local); break;
    case RequestOp::put_heap: dispatcher_.put(pe, request.remote, Local::in_heap(request.local), request.size); break;
    case RequestOp::put_bounce:
      dispatcher_.put(pe, request.remote, Local::at(bounce_slot(request.local)), request.size);
      break;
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
    case RequestOp::flush: dispatcher_.flush_inbound(); break;
  }
  return 1;
}

}  // namespace railyard
