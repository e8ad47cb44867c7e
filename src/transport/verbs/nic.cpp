#include "transport/verbs/nic.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"

namespace railyard::verbs {

Nic::Nic(const CandidatePath& path, const TransportParts& parts)
    : device_(path.own.nic), heap_(device_, path, parts), heap_is_on_gpu_(parts.heap.on_gpu()) {}

void Nic::expose(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  heap_.expose(bytes);
}

Nic::User& Nic::add_user() {
  const std::lock_guard lock(mutex_);
  return users_.emplace_back();
}

void Nic::add_pair(User& user, QueuePair& pair) {
  const std::lock_guard lock(mutex_);
  if (failure_is_final_) railyard::fail(ErrorKind::system, "{}", failure_);
  // The pair could be made, so the port is back.
  if (!failure_.empty() && heap_.is_reached()) heap_.open_loopback();
  failure_.clear();
  user.pairs.insert(&pair);
  user.is_cut_off = false;
}

void Nic::remove_pair(User& user, QueuePair& pair) {
  const std::lock_guard lock(mutex_);
  user.pairs.erase(&pair);
}

std::vector<ibv_async_event> Nic::take_events(User& user, bool is_cut_off) {
  const std::lock_guard lock(mutex_);
  while (const std::optional<ibv_async_event> event = device_.next_event()) handle(*event);
  user.is_cut_off = is_cut_off && user.events.empty();  // one of those may say that the port is back
  const auto has_no_use = [](const User& any) { return any.is_cut_off || any.pairs.empty(); };
  if (user.is_cut_off && !user.pairs.empty() && std::ranges::all_of(users_, has_no_use))
    fail_locked("its port is down", false);
  return std::exchange(user.events, {});
}

void Nic::handle(const ibv_async_event& event) {
  const std::string what = ibv_event_type_str(event.event_type);
  switch (event.event_type) {
    case IBV_EVENT_DEVICE_FATAL:
    case IBV_EVENT_CQ_ERR:
    case IBV_EVENT_SRQ_ERR: return fail_locked(what);
    case IBV_EVENT_PORT_ERR:
      log(LogLevel::warning, fmt::format("{}:{} is down", device_.name(), event.element.port_num));
      break;
    case IBV_EVENT_PORT_ACTIVE:
      log(LogLevel::info, fmt::format("{}:{} is up", device_.name(), event.element.port_num));
      break;
    default: log(LogLevel::info, fmt::format("{}: {}", device_.name(), what));
  }
  for (User& user : users_) user.events.push_back(event);
}

std::string Nic::take_failure(User& user) {
  const std::lock_guard lock(mutex_);
  return std::exchange(user.failure, {});
}

bool Nic::is_updater() const {
  const std::lock_guard lock(mutex_);
  return heap_.passed_atomics_probe() && !has_ever_failed_;
}

void Nic::fail(const std::string& cause) {
  const std::lock_guard lock(mutex_);
  fail_locked(cause);
}

void Nic::fail_locked(const std::string& cause, bool is_final) {
  failure_is_final_ |= is_final;
  if (!failure_.empty()) return;
  has_ever_failed_ = true;
  failure_ = fmt::format("{} has failed: {}", device_.name(), cause);
  // The proxy is the heap's updater from now on, so no peer's atomic may land any more, on any queue.
  for (User& user : users_) {
    std::ranges::for_each(user.pairs, &QueuePair::stop);
    user.failure = failure_;
  }
}

std::optional<std::uint64_t> Nic::update(std::uint64_t offset, WordUpdate update) {
  const std::lock_guard lock(mutex_);
  if (has_ever_failed_) return std::nullopt;
  const std::uint64_t old = heap_.loopback().atomic(offset, update);
  // The NIC's completion follows its write to host memory, but may overtake one to a GPU.
  if (heap_is_on_gpu_ && update.op != WordOp::load) flush_locked();
  return old;
}

bool Nic::flush_inbound() {
  const std::lock_guard lock(mutex_);
  return flush_locked();
}

bool Nic::flush_locked() {
  try {
    if (heap_.is_reached() && failure_.empty()) heap_.loopback().flush();
  } catch (const Error& error) {
    fail_locked(error.what(), false);
  }
  return failure_.empty();
}

}  // namespace railyard::verbs
