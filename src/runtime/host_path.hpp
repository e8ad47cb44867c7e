#pragma once

#include <atomic>
#include <mutex>

#include "base/backoff.hpp"
#include "base/interrupt.hpp"
#include "runtime/diagnosis/census.hpp"
#include "runtime/doorbells.hpp"
#include "runtime/symmetric_buffers.hpp"

namespace railyard {

/// The operations of host threads, on arguments that have been checked. `remote` is a place: an offset in
/// the heap or, for a put or get, in a symmetric buffer.
class HostPath {
 public:
  /// `proxy` is null in a job that has no queue, and `doorbells` in one whose kernels ring no NIC.
  HostPath(Accelerator& accelerator, HeapMemory& heap, const RegisteredBuffers& buffers,
           const SymmetricBuffers& symmetric_buffers, const RouteTable& routes, const detail::HandleData& handle,
           Proxy* proxy, Doorbells* doorbells, Health& health, Census& census);
  HostPath(const HostPath&) = delete;
  HostPath& operator=(const HostPath&) = delete;
  ~HostPath();

  void put(int pe, std::uint64_t remote, const void* from, std::size_t bytes, bool blocking);
  void get(int pe, std::uint64_t remote, void* to, std::size_t bytes, bool blocking);
  std::uint64_t atomic(int pe, std::uint64_t remote, WordUpdate update, bool fetch);

  struct SignalAt {
    std::uint64_t remote;
    std::uint64_t value;
    SignalOp op;
  };

  void put_signal(int pe, std::uint64_t remote, const void* from, std::size_t bytes, SignalAt signal, bool blocking);

  /// A barrier's flag, which no quiet waits for.
  void notify(int pe, std::uint64_t remote, std::uint64_t word);

  void fence();
  void quiet();

  /// A word of this PE's own heap.
  std::uint64_t load(std::uint64_t offset, unsigned width) const;

  /// Keeps the network moving, and throws if the job has failed. True if anything happened.
  bool poll();

  /// For a call that programs poll with: lets the network and, where cores are scarce, the other PEs move.
  void yield();

  /// Null unless this thread can load and store there.
  std::byte* addressable(int pe, std::uint64_t offset) const {
    return !on_gpu_ && is_mapped(pe) ? mapped(pe, offset) : nullptr;
  }

  std::int64_t offset_to(int pe) const { return routes_[pe].offset; }
  bool on_gpu() const { return on_gpu_; }
  std::size_t heap_size() const { return size_; }
  std::byte* own_address(std::uint64_t offset) const { return base_ + offset; }
  std::uint64_t distance_to(const void* pointer) const {
    return reinterpret_cast<std::uintptr_t>(pointer) - reinterpret_cast<std::uintptr_t>(base_);
  }

  /// A peer may merely be slow, so a long wait is no error. It tells the census what `describe` gives.
  template <class Done, class Describe>
  void wait(Done done, Describe describe) {
    HostWait waiting(census_);
    InterruptCheck interrupts;
    Proxy::ProgressPromise promise;
    for (Backoff backoff; !done();) {
      if (waiting.owes_note()) [[unlikely]]
        waiting.note(describe());
      if (poll()) {
        backoff.reset();
        promise = {};
        continue;
      }
      if (!backoff.spinning()) interrupts.poll();
      if (backoff.dozing() && !promise && proxy_ != nullptr) promise = proxy_->promise_progress();
      proxy_ != nullptr ? backoff.wait_without_pause() : backoff.wait();
    }
  }

 private:
  template <class Start>
  void post(int pe, Proxy::Batching batching, bool waits, Start start) {
    proxy_->post({routes_[pe].via.queue, pe}, batching, waits, start);
    if (doorbells_ != nullptr) __atomic_store_n(&health_.kernel_status().host_has_posted, 1, __ATOMIC_RELEASE);
  }

  bool is_mapped(int pe) const { return detail::is_mapped(routes_[pe].offset); }
  std::byte* mapped(int pe, std::uint64_t place) const {
    return is_in_buffer(place) ? symmetric_buffers_.address_on(pe, place)
                               : detail::shifted(base_ + place, routes_[pe].offset);
  }

  /// Empty for GPU memory outside the heap and the registered buffers, which the proxy cannot reach.
  std::optional<Local> local(const void* pointer, std::size_t bytes) const;

  std::uint64_t direct_atomic(std::byte* word, WordUpdate update);

  Accelerator& accelerator_;
  HeapAccess& access_;
  const RegisteredBuffers& buffers_;
  const SymmetricBuffers& symmetric_buffers_;
  std::byte* base_;
  std::size_t size_;
  bool on_gpu_;
  const std::vector<detail::RouteEntry>& routes_;
  const detail::HandleData& handle_;
  Proxy* proxy_;
  Doorbells* doorbells_;
  Health& health_;
  Census& census_;
  std::atomic<std::uint64_t> last_quiet_ = 1;
  std::mutex atomics_mutex_;
  std::optional<NativeStream> atomics_stream_;
};

}  // namespace railyard
