#include "base/timeline.hpp"

#include <pthread.h>

#include <array>
#include <chrono>
#include <cstdlib>

#include "base/error.hpp"

namespace railyard {

// Pages from calloc cost nothing until they are touched.
Timeline::Timeline(std::size_t capacity)
    : capacity_(capacity), events_(static_cast<Event*>(std::calloc(capacity + kReserve, sizeof(Event))), std::free) {
  if (!events_) fail(ErrorKind::system, "there is no memory for {} events; lower RAILYARD_TRACE_EVENTS", capacity);
  active = this;
}

Timeline::~Timeline() { active = nullptr; }

std::uint64_t Timeline::now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Timeline::Event* Timeline::begin(const What& what) {
  const std::size_t most = capacity_ + (what.kind == Kind::failover || what.kind == Kind::team ? kReserve : 0);
  std::size_t index = claimed_.load(std::memory_order_relaxed);
  do {
    if (index >= most) {
      dropped_.fetch_add(1, std::memory_order_relaxed);
      return nullptr;
    }
  } while (!claimed_.compare_exchange_weak(index, index + 1, std::memory_order_relaxed));
  Event& event = events_[index];
  event.what = what;
  event.thread = thread_number();
  __atomic_store_n(&event.start, now(), __ATOMIC_RELEASE);
  return &event;
}

void Timeline::end(Event* event) { __atomic_store_n(&event->end, now(), __ATOMIC_RELAXED); }

const char* Timeline::intern(const std::string& text) {
  const std::lock_guard lock(mutex_);
  return texts_.insert(text).first->c_str();
}

Timeline::Event Timeline::at(std::size_t index) const {
  if (index >= capacity_ + kReserve) return {};
  const Event& event = events_[index];
  const std::uint64_t start = __atomic_load_n(&event.start, __ATOMIC_ACQUIRE);
  return start == 0 ? Event{} : Event{event.what, event.thread, start, __atomic_load_n(&event.end, __ATOMIC_RELAXED)};
}

std::vector<std::string> Timeline::thread_names() {
  const std::lock_guard lock(mutex_);
  return thread_names_;
}

std::uint32_t Timeline::thread_number() {
  thread_local std::uint64_t numbered_in = 0;  // a thread may outlive a job
  thread_local std::uint32_t number = 0;
  if (std::exchange(numbered_in, created_) == created_) return number;
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  const std::lock_guard lock(mutex_);
  number = thread_names_.size();
  thread_names_.emplace_back(name.data());
  return number;
}

}  // namespace railyard
