#include "runtime/registered_buffers.hpp"

#include <algorithm>
#include <bit>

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
  const std::uint64_t free_slots = free_slots_for(start, bytes);
  if (free_slots == 0) {
    fail(ErrorKind::usage,
         "this PE has all its {} registered buffers; deregister one, or register an allocation that holds several",
         entries_.size());
  }
  const unsigned slot = std::countr_zero(free_slots);
  fill({{static_cast<std::byte*>(const_cast<void*>(start)), bytes}, slot}, nullptr);
  return slot;
}

void RegisteredBuffers::add_symmetric(const LocalBuffer& buffer, const std::int64_t* offsets) {
  const std::lock_guard lock(mutex_);
  if ((free_slots_for(buffer.bytes.data(), buffer.bytes.size()) >> buffer.slot & 1) == 0) {
    fail(ErrorKind::usage, "another thread has registered a buffer meanwhile; try again");
  }
  fill({buffer.bytes, buffer.slot, nullptr, true}, offsets);
}

void RegisteredBuffers::fill(const LocalBuffer& buffer, const std::int64_t* offsets) {
  Entry& entry = entries_.at(buffer.slot) = {buffer};
  const bool gains = network_ != nullptr && buffer.bytes.size() > detail::kBounceBytes &&
                     !shares_bytes(heap_, buffer.bytes.data(), buffer.bytes.size());
  try {
    entry.is_served = (gains || buffer.is_symmetric) && (network_ == nullptr || serve(entry.buffer));
    if (entry.is_served) tell_kernels(entry.buffer, offsets);
  } catch (const Error&) {
    take_from_queues(entry.buffer);
    entry = {};
    throw;
  }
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

std::uint64_t RegisteredBuffers::free_slots_for(const void* start, std::size_t bytes) const {
  const std::lock_guard lock(mutex_);
  const auto first = reinterpret_cast<std::uintptr_t>(start);
  if (first == 0 || first + bytes <= first) {
    fail(ErrorKind::usage, "{} bytes at {} are no buffer; pass an address and a size above 0", bytes, start);
  }
  if (std::ranges::any_of(entries_,
                          [&](const Entry& entry) { return shares_bytes(entry.buffer.bytes, start, bytes); })) {
    fail(ErrorKind::usage, "the {} bytes at {} overlap a registered buffer; deregister that first", bytes, start);
  }
  std::uint64_t free_slots = 0;
  for (unsigned slot = 0; slot < entries_.size(); ++slot) {
    if (entries_.at(slot).buffer.bytes.empty()) free_slots |= std::uint64_t{1} << slot;
  }
  return free_slots;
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
  if (refusal && buffer.gpu != nullptr && !buffer.is_symmetric) {
    take_from_queues(buffer);
    return false;
  }
  return true;
}

/// The size comes last, since running kernels may read the slot.
void RegisteredBuffers::tell_kernels(const LocalBuffer& buffer, const std::int64_t* offsets) {
  const railyard_buffer_range range{reinterpret_cast<std::uintptr_t>(buffer.bytes.data()), buffer.bytes.size(),
                                    offsets};
  used_ = std::max(used_, buffer.slot + 1);
  accelerator_.copy(&table_->used, &used_, sizeof used_);
  accelerator_.copy(&table_->ranges[buffer.slot].start, &range.start, sizeof range.start);
  accelerator_.copy(static_cast<void*>(&table_->ranges[buffer.slot].offsets), static_cast<const void*>(&range.offsets),
                    sizeof range.offsets);
  accelerator_.copy(&table_->ranges[buffer.slot].size, &range.size, sizeof range.size);
}

/// It takes the queues' locks itself, since the proxy's calls refuse a job that has failed.
void RegisteredBuffers::take_from_queues(const LocalBuffer& buffer) {
  if (network_ == nullptr) return;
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
    if (network_ != nullptr) network_->proxy().quiet();
  } catch (const Error& error) {
    // The job has ended, which its next call reports. No queue has another turn, and a NIC stops once it loses the key.
    log(LogLevel::info, fmt::format("while deregistering a buffer: {}", error.what()));
  }
}

}  // namespace railyard
