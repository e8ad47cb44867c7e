#include "runtime/host_path.hpp"

#include "base/error.hpp"

namespace railyard {
namespace {

/// From here up, a doorbell costs little beside the transfer, and holding it back gains nothing.
constexpr std::size_t kLargeBytes = 16 << 10;

/// GPU memory outside the heap passes through a host buffer of this size.
constexpr std::size_t kStagedBytes = 1 << 20;

Proxy::Batching batching_for(std::size_t bytes) {
  return bytes < kLargeBytes ? Proxy::Batching::allowed : Proxy::Batching::none;
}

}  // namespace

HostPath::HostPath(Accelerator& accelerator, HeapMemory& heap, const RegisteredBuffers& buffers,
                   const SymmetricBuffers& symmetric_buffers, const RouteTable& routes,
                   const detail::HandleData& handle, Proxy* proxy, Doorbells* doorbells, Health& health, Census& census)
    : accelerator_(accelerator),
      access_(heap.access()),
      buffers_(buffers),
      symmetric_buffers_(symmetric_buffers),
      base_(heap.bytes().data()),
      size_(heap.bytes().size()),
      on_gpu_(heap.on_gpu()),
      routes_(routes.entries),
      handle_(handle),
      proxy_(proxy),
      doorbells_(doorbells),
      health_(health),
      census_(census) {}

HostPath::~HostPath() {
  if (atomics_stream_) accelerator_.destroy_stream(*atomics_stream_);
}

void HostPath::put(int pe, std::uint64_t remote, const void* from, std::size_t bytes, bool blocking) {
  if (bytes == 0) return;
  if (is_mapped(pe)) {
    on_gpu_ ? accelerator_.copy(mapped(pe, remote), from, bytes) : detail::move_bytes(mapped(pe, remote), from, bytes);
  } else if (const std::optional<Local> source = local(from, bytes)) {
    if (bytes <= detail::kRequestValueBytes && !(on_gpu_ && source->is_heap())) {
      return post(pe, Proxy::Batching::allowed, false, [&](Dispatcher& dispatcher, CompletionFlag /*done*/) {
        dispatcher.put_value(pe, remote, from, bytes);
      });
    }
    post(pe, batching_for(bytes), blocking,
         [&](Dispatcher& dispatcher, CompletionFlag done) { dispatcher.put(pe, remote, *source, bytes, done); });
  } else {
    std::vector<std::byte> staged(std::min(bytes, kStagedBytes));
    for (std::size_t at = 0; at < bytes; at += staged.size()) {
      const std::size_t share = std::min(staged.size(), bytes - at);
      accelerator_.copy(staged.data(), static_cast<const std::byte*>(from) + at, share);
      post(pe, Proxy::Batching::none, true, [&](Dispatcher& dispatcher, CompletionFlag done) {
        dispatcher.put(pe, remote + at, Local::at(staged.data()), share, done);
      });
    }
  }
}

void HostPath::get(int pe, std::uint64_t remote, void* to, std::size_t bytes, bool blocking) {
  if (bytes == 0) return;
  const auto fetch = [&](Local target, std::size_t at, std::size_t share, bool waits) {
    post(pe, batching_for(share), waits, [&](Dispatcher& dispatcher, CompletionFlag done) {
      dispatcher.get(pe, remote + at, target, share);
      if (waits) dispatcher.checkpoint(pe, done);
    });
  };
  if (is_mapped(pe)) {
    on_gpu_ ? accelerator_.copy(to, mapped(pe, remote), bytes) : detail::move_bytes(to, mapped(pe, remote), bytes);
  } else if (const std::optional<Local> target = local(to, bytes)) {
    fetch(*target, 0, bytes, blocking);
  } else {
    std::vector<std::byte> staged(std::min(bytes, kStagedBytes));
    for (std::size_t at = 0; at < bytes; at += staged.size()) {
      const std::size_t share = std::min(staged.size(), bytes - at);
      fetch(Local::at(staged.data()), at, share, true);
      accelerator_.copy(static_cast<std::byte*>(to) + at, staged.data(), share);
    }
  }
}

std::uint64_t HostPath::atomic(int pe, std::uint64_t remote, WordUpdate update, bool fetch) {
  if (detail::has_direct_atomics(routes_[pe])) return direct_atomic(mapped(pe, remote), update);
  std::uint64_t old = 0;
  // Puts to a mapped heap bypass the queue, so no fence could keep a later one behind this atomic.
  const bool waits = fetch || is_mapped(pe);
  post(pe, Proxy::Batching::allowed, waits, [&](Dispatcher& dispatcher, CompletionFlag done) {
    dispatcher.atomic(pe, remote, update, fetch ? &old : nullptr);
    if (waits) dispatcher.checkpoint(pe, done);
  });
  return old;
}

void HostPath::put_signal(int pe, std::uint64_t remote, const void* from, std::size_t bytes, SignalAt signal,
                          bool blocking) {
  const WordUpdate add{WordOp::add, sizeof signal.value, signal.value, 0};
  if (is_mapped(pe)) {
    put(pe, remote, from, bytes, blocking);
    signal.op == SignalOp::set ? notify(pe, signal.remote, signal.value) : void(atomic(pe, signal.remote, add, false));
    return;
  }
  // Data and signal share a doorbell, and the wait for the source comes after both.
  const std::optional<Local> source = bytes != 0 ? local(from, bytes) : std::nullopt;
  if (!source) put(pe, remote, from, bytes, blocking);
  post(pe, Proxy::Batching::none, source && blocking, [&](Dispatcher& dispatcher, CompletionFlag done) {
    if (source) dispatcher.put(pe, remote, *source, bytes, done);
    dispatcher.signal(pe, signal.remote, signal.op == SignalOp::set ? WordOp::set : WordOp::add, signal.value);
  });
}

void HostPath::notify(int pe, std::uint64_t remote, std::uint64_t word) {
  if (!is_mapped(pe)) {
    post(pe, Proxy::Batching::none, false,
         [&](Dispatcher& dispatcher, CompletionFlag /*done*/) { dispatcher.notify(pe, remote, word); });
  } else if (on_gpu_) {
    accelerator_.copy(mapped(pe, remote), &word, sizeof word);
  } else {
    __atomic_store_n(reinterpret_cast<std::uint64_t*>(mapped(pe, remote)), word, __ATOMIC_RELEASE);
  }
}

void HostPath::fence() {
  // A later update may take a send queue, and only a wait can keep it behind.
  if (doorbells_ != nullptr) return quiet();
  __atomic_thread_fence(__ATOMIC_RELEASE);
  if (proxy_ != nullptr) proxy_->fence();
}

void HostPath::quiet() {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  if (doorbells_ == nullptr) return proxy_ != nullptr ? proxy_->quiet() : void();
  doorbells_->quiet();
  // If the word still has this quiet's number afterwards, no other thread has posted meanwhile.
  std::uint64_t* const has_posted = &health_.kernel_status().host_has_posted;
  std::uint64_t number = ++last_quiet_;
  __atomic_store_n(has_posted, number, __ATOMIC_SEQ_CST);
  proxy_->quiet();
  __atomic_compare_exchange_n(has_posted, &number, 0, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}

std::uint64_t HostPath::load(std::uint64_t offset, unsigned width) const {
  if (!on_gpu_ && width == 8)
    return __atomic_load_n(reinterpret_cast<std::uint64_t*>(base_ + offset), __ATOMIC_ACQUIRE);
  std::uint64_t word = 0;
  access_.read(offset, &word, width);
  access_.complete();
  return word;
}

bool HostPath::poll() {
  health_.check();
  return proxy_ != nullptr && proxy_->progress();
}

void HostPath::yield() {
  if (!poll() && spin_budget() == 0) std::this_thread::yield();
}

std::optional<Local> HostPath::local(const void* pointer, std::size_t bytes) const {
  const std::uint64_t offset = distance_to(pointer);
  if (offset < size_) return Local::in_heap(offset);
  if (bytes > detail::kBounceBytes) {
    if (const std::optional<Local> registered = buffers_.find(pointer, bytes)) return registered;
  }
  if (!on_gpu_ || accelerator_.is_host_memory(pointer)) return Local::at(pointer);
  return std::nullopt;
}

std::uint64_t HostPath::direct_atomic(std::byte* word, WordUpdate update) {
  if (!on_gpu_) return PlainHeapAccess(word).atomic(0, update);
  // The GPUs update this heap, so a kernel must do it for the host.
  const std::lock_guard lock(atomics_mutex_);
  if (!atomics_stream_) atomics_stream_ = accelerator_.create_urgent_stream();
  accelerator_.run_watched("an atomic of the host", [&] {
    launch_stream_op(handle_, {.kind = detail::StreamOp::Kind::atomic, .to = word, .update = update}, *atomics_stream_);
    accelerator_.synchronize(*atomics_stream_);
  });
  return __atomic_load_n(&health_.kernel_status().fetched, __ATOMIC_ACQUIRE);
}

}  // namespace railyard
