#include "transport/proxy/late_puts.hpp"

#include <algorithm>
#include <thread>

#include "base/chaos_delay.hpp"

namespace railyard {

bool LatePuts::hold(int pe, std::uint64_t remote, Local from, std::size_t bytes) {
  constexpr std::size_t kMostHeld = 256;
  constexpr std::size_t kLargest = 4 << 20;
  // The flag behind a large put may itself be late in the ring, or wait until the put's source is free.
  constexpr std::chrono::milliseconds kTimeForTheFlag{3};
  auto delay = chaos_delay(random_);
  if (delay.count() != 0 && bytes > detail::kRequestValueBytes) delay += kTimeForTheFlag;
  if (delay.count() == 0 || held_.size() == kMostHeld || bytes > kLargest) return false;
  if (from.is_heap() && from.offset() + bytes > heap_.size()) return false;  // for the dispatcher to refuse
  if (!from.is_heap() && from.buffer().gpu != nullptr) return false;

  const auto* const data = from.is_heap() ? &heap_[from.offset()] : static_cast<const std::byte*>(from.pointer());
  const Clock::time_point due = Clock::now() + delay;
  held_.insert(std::ranges::upper_bound(held_, due, {}, &Put::due), {pe, remote, {data, data + bytes}, due});
  return true;
}

bool LatePuts::step() {
  start_due(Clock::now());
  while (!started_.empty() && started_.front().data_is_free != 0) started_.pop_front();
  if (held_.empty()) return false;
  std::this_thread::yield();  // the reader of the flag may need this core
  return true;
}

bool LatePuts::release() {
  if (held_.empty()) return false;
  // Gives the target time to see what has overtaken them.
  dispatcher_.submit();
  if (random_() % 2 == 0) std::this_thread::sleep_for(kChaosLinger);
  start_due(Clock::time_point::max());
  return true;
}

void LatePuts::start_due(Clock::time_point now) {
  while (!held_.empty() && held_.front().due <= now) {
    started_.splice(started_.end(), held_, held_.begin());
    Put& put = started_.back();
    dispatcher_.put(put.pe, put.remote, Local::at(put.data.data()), put.data.size(), {&put.data_is_free});
    dispatcher_.submit();
  }
}

}  // namespace railyard
