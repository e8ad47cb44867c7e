#include "runtime/registered_buffers.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"

namespace railyard {
namespace {

bool shares_bytes(std::span<const std::byte> memory, const void* start, std::size_t bytes) {
  const auto one = reinterpret_cast<std::uintptr_t>(memory.data());
  const auto other = reinterpret_cast<std::uintptr_t>(start);
  return one < other + bytes && other < one + memory.size();
}

}  // namespace

RegisteredBuffers::RegisteredBuffers(Accelerator& accelerator, const HeapMemory& heap, const detail::HandleData& handle,
                                     Network* network)
    : accelerator_(accelerator), heap_(heap.bytes()), table_(&handle.state->buffers), network_(network) {}

unsigned RegisteredBuffers::add(const void* start, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const unsigned slot = free_slot_for(start, bytes);
  Entry& entry = entries_.at(slot);
  entry.buffer = {{static_cast<std::byte*>(const_cast<void*>(start)), bytes}, slot};
  try {
    const bool gains = network_ != nullptr && bytes > detail::kBounceBytes && !shares_bytes(heap_, start, bytes);
    entry.is_served = gains && serve(entry.buffer);
  } catch (const Error&) {
    take_from_queues(entry.buffer);
    entry = {};
    throw;
  }
  return slot;
}

void RegisteredBuffers::remove(unsigned slot) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_.at(slot);
  if (entry.is_served) {
    try {
      const std::uint64_t none = 0;
      accelerator_.copy(&table_->ranges[slot].size, &none, sizeof none);
    } catch (const Error& error) {
      log(LogLevel::info, fmt::format("while deregistering a buffer: {}", error.what()));
    }
    complete_transfers();  // the rings may hold requests that kernels made in good time
    take_from_queues(entry.buffer);
  }
  entry = {};
}

std::optional<Local> RegisteredBuffers::find(const void* start, std::size_t bytes) const {
  const std::lock_guard lock(mutex_);
  for (const Entry& entry : std::span(entries_).first(used_)) {
    if (entry.is_served && entry.buffer.serves(start, bytes)) return Local::in_buffer(entry.buffer, start);
  }
  return std::nullopt;
}

unsigned RegisteredBuffers::free_slot_for(const void* start, std::size_t bytes) const {
  const auto first = reinterpret_cast<std::uintptr_t>(start);
  if (first == 0 || first + bytes <= first) {
    fail(ErrorKind::usage, "{} bytes at {} are no buffer; pass an address and a size above 0", bytes, start);
  }
  if (std::ranges::any_of(entries_,
                          [&](const Entry& entry) { return shares_bytes(entry.buffer.bytes, start, bytes); })) {
    fail(ErrorKind::usage, "the {} bytes at {} overlap a registered buffer; deregister that first", bytes, start);
  }
  for (unsigned slot = 0; slot < entries_.size(); ++slot) {
    if (entries_.at(slot).buffer.bytes.empty()) return slot;
  }
  fail(ErrorKind::usage,
       "this PE has all its {} registered buffers; deregister one, or register an allocation that holds several",
       entries_.size());
}

/// False if the buffer is better left as ordinary memory.
bool RegisteredBuffers::serve(LocalBuffer& buffer) {
  buffer.gpu = accelerator_.prepare_buffer(buffer.bytes.data());
  std::optional<std::string> refusal;
  for (const auto& queue : network_->queues()) {
    network_->proxy().locked(*queue, [&] {
      if (auto cause = queue->transports().add_buffer(buffer)) refusal = std::move(cause);
    });
  }
  if (refusal) {
    log(LogLevel::warning, fmt::format("the buffer registered at {} passes through copies, since {}",
                                       fmt::ptr(buffer.bytes.data()), *refusal));
  }
  // That NIC reaches the heap, so the proxy makes no GPU copies so far. One could wait for a kernel, as bounce slots
  // never do.
  if (refusal && buffer.gpu != nullptr) {
    take_from_queues(buffer);
    return false;
  }
  tell_kernels(buffer);
  return true;
}

/// The size comes last, since running kernels may read the slot.
void RegisteredBuffers::tell_kernels(const LocalBuffer& buffer) {
  const railyard_buffer_range range{reinterpret_cast<std::uintptr_t>(buffer.bytes.data()), buffer.bytes.size()};
  used_ = std::max(used_, buffer.slot + 1);
  accelerator_.copy(&table_->used, &used_, sizeof used_);
  accelerator_.copy(&table_->ranges[buffer.slot].start, &range.start, sizeof range.start);
  accelerator_.copy(&table_->ranges[buffer.slot].size, &range.size, sizeof range.size);
}

/// It takes the queues' locks itself, since the proxy's calls refuse a job that has failed.
void RegisteredBuffers::take_from_queues(const LocalBuffer& buffer) {
  for (const auto& queue : network_->queues()) {
    const std::unique_lock lock = queue->lock();
    queue->transports().withdraw_buffer(buffer);
  }
  complete_transfers();
  for (const auto& queue : network_->queues()) {
    const std::unique_lock lock = queue->lock();
    queue->transports().release_buffer(buffer);
  }
}

void RegisteredBuffers::complete_transfers() {
  try {
    network_->proxy().quiet();
  } catch (const Error& error) {
    // The job has ended, which its next call reports. No queue has another turn, and a NIC stops once it loses the key.
    log(LogLevel::info, fmt::format("while deregistering a buffer: {}", error.what()));
  }
}

}  // namespace railyard
