#include "runtime/symmetric_buffers.hpp"

#include <algorithm>
#include <bit>
#include <mutex>

#include "base/bytes.hpp"
#include "base/log.hpp"

namespace railyard {

SymmetricBuffers::SymmetricBuffers(Bootstrap& bootstrap, Accelerator& accelerator, const HeapMemory& heap,
                                   const RouteTable& routes, RegisteredBuffers& registered, KernelState& kernels,
                                   Network* network)
    : bootstrap_(bootstrap),
      accelerator_(accelerator),
      heap_(heap),
      routes_(routes),
      registered_(registered),
      kernels_(kernels),
      network_(network) {}

void SymmetricBuffers::add(void* start, std::size_t bytes) {
  Entry entry{{{static_cast<std::byte*>(start), bytes}, agree_on_slot(start, bytes)}};
  const unsigned slot = entry.buffer.slot;
  const std::vector<std::string> handles = gather([&] {
    if (!routes_.mappings.empty()) entry.exported = heap_.export_buffer(entry.buffer.bytes);
    return entry.exported.handle;
  });
  bool is_registered = false;
  try {
    gather([&] {
      map_peers(entry, handles);
      MemoryBlock& offsets = kernel_offsets_.at(slot);
      if (offsets.data() == nullptr) offsets = accelerator_.allocate_device(std::span(entry.offsets).size_bytes());
      accelerator_.copy(offsets.data(), entry.offsets.data(), std::span(entry.offsets).size_bytes());
      registered_.add_symmetric(entry.buffer, reinterpret_cast<const std::int64_t*>(offsets.data()));
      is_registered = true;
      if (network_ != nullptr) network_->send_keys();
      return std::string();
    });
  } catch (const Error&) {
    if (is_registered) registered_.remove(slot);
    unmap_peers(entry);
    throw;
  }
  kernels_.look_up_buffers();
  if (network_ != nullptr && heap_.on_gpu() && heap_.gpu()->is_amd && bootstrap_.rank() == 0) {
    static std::once_flag warned;
    std::call_once(warned, [] {
      log(LogLevel::warning,
          "an AMD GPU caches hipMalloc memory, so a running kernel may miss what the network writes to a symmetric "
          "buffer; read it in a later kernel, or allocate it as uncached");
    });
  }
  const std::lock_guard lock(mutex_);
  entries_.emplace(slot, std::move(entry));
}

void SymmetricBuffers::remove(const void* start) {
  const std::vector<std::string> slots = gather([&] {
    const auto found = std::ranges::find(
        entries_, start, [](const auto& entry) -> const void* { return entry.second.buffer.bytes.data(); });
    if (found == entries_.end()) fail(ErrorKind::usage, "no symmetric buffer starts at {}", start);
    return to_bytes(found->first);
  });
  if (std::ranges::count(slots, slots[0]) != std::ssize(slots)) {
    fail(ErrorKind::usage, "the PEs passed different buffers; all must deregister the same one");
  }
  std::unique_lock lock(mutex_);
  Entry entry = std::move(entries_.extract(from_bytes<unsigned>(slots[0])).mapped());
  lock.unlock();
  registered_.remove(entry.buffer.slot);
  unmap_peers(entry);
  bootstrap_.barrier();  // the program may free its buffer next
}

std::vector<MemoryBlock> SymmetricBuffers::take_mappings() {
  std::vector<MemoryBlock> mappings;
  for (auto& [slot, entry] : entries_) {
    std::ranges::move(std::exchange(entry.mappings, {}), std::back_inserter(mappings));
  }
  return mappings;
}

std::optional<std::uint64_t> SymmetricBuffers::place_of(const void* start, std::size_t bytes) const {
  const std::shared_lock lock(mutex_);
  for (const auto& [slot, entry] : entries_) {
    if (entry.buffer.holds(entry.buffer.distance_to(start), bytes)) return entry.buffer.place_of(start);
  }
  return std::nullopt;
}

std::byte* SymmetricBuffers::address_on(int pe, std::uint64_t place) const {
  const std::shared_lock lock(mutex_);
  const auto found = entries_.find(slot_of(place));
  if (found == entries_.end()) fail(ErrorKind::usage, "another thread has just deregistered the symmetric buffer");
  return detail::shifted(&found->second.buffer.bytes[offset_of(place)], found->second.offsets[pe]);
}

std::vector<std::string> SymmetricBuffers::gather(const std::function<std::string()>& step) {
  constexpr char kDone = -1;  // else the first byte is an ErrorKind
  std::string reply;
  try {
    reply = kDone + step();
  } catch (const Error& error) {
    reply = static_cast<char>(error.kind()) + std::string(error.what());
  }
  std::vector<std::string> replies = bootstrap_.all_gather(reply);
  for (std::size_t pe = 0; pe < replies.size(); ++pe) {
    if (replies[pe][0] != kDone)
      fail(static_cast<ErrorKind>(replies[pe][0]), "on PE {}, {}", pe, replies[pe].substr(1));
    replies[pe].erase(0, 1);
  }
  return replies;
}

unsigned SymmetricBuffers::agree_on_slot(void* start, std::size_t bytes) {
  struct Offer {
    std::size_t bytes;
    std::uint64_t free_slots;
    std::size_t alignment;
  };
  static_assert(detail::kMostBuffers == 64);
  const std::vector<std::string> offers = gather([&] {
    const std::uint64_t free_slots = registered_.free_slots_for(start, bytes);
    if (const LocalBuffer heap{heap_.bytes()}; heap.holds(heap.distance_to(start), 0)) {
      fail(ErrorKind::usage, "{} lies in the heap, which is symmetric as it is", start);
    }
    if (heap_.on_gpu() && accelerator_.is_host_memory(start)) {
      fail(ErrorKind::usage, "{} is host memory; a symmetric buffer must lie on the PE's GPU, as its heap does", start);
    }
    return to_bytes(Offer{bytes, free_slots, reinterpret_cast<std::uintptr_t>(start) % 16});
  });
  const auto first = from_bytes<Offer>(offers[0]);
  std::uint64_t free_slots = first.free_slots;
  for (std::size_t pe = 1; pe < offers.size(); ++pe) {
    const auto offer = from_bytes<Offer>(offers[pe]);
    free_slots &= offer.free_slots;
    if (offer.bytes == first.bytes && offer.alignment == first.alignment) continue;
    fail(
        ErrorKind::usage,
        "PE 0 passed {} bytes that start {} past a multiple of 16, but PE {} passed {} that start {} past one; all PEs "
        "must pass the same",
        first.bytes, first.alignment, pe, offer.bytes, offer.alignment);
  }
  if (free_slots == 0) {
    fail(ErrorKind::usage, "none of the {} slots for buffers is free on all PEs; deregister one", detail::kMostBuffers);
  }
  return std::countr_zero(free_slots);
}

void SymmetricBuffers::map_peers(Entry& entry, const std::vector<std::string>& handles) const {
  entry.offsets.assign(handles.size(), detail::kUnmapped);
  entry.offsets[bootstrap_.rank()] = 0;
  for (int pe = 0; pe < bootstrap_.size(); ++pe) {
    if (pe == bootstrap_.rank() || !detail::is_mapped(routes_.entries[pe].offset)) continue;
    try {
      if (handles[pe].empty()) fail(ErrorKind::system, "that PE maps no heap, and so exports no buffer");
      const MemoryBlock& mapping = entry.mappings.emplace_back(heap_.map_peer(handles[pe]));
      entry.offsets[pe] = static_cast<std::int64_t>(entry.buffer.distance_to(mapping.data()));
    } catch (const Error& error) {
      fail(error.kind(), "the buffer of PE {} cannot be mapped: {}. Only the heap can be mapped from another machine",
           pe, error.what());
    }
  }
}

void SymmetricBuffers::unmap_peers(Entry& entry) const {
  accelerator_.run_watched("unmapping the peers' symmetric buffers", [&] { entry.mappings.clear(); });
}

}  // namespace railyard
