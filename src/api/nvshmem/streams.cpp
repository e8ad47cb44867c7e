// NVSHMEM's point-to-point calls in a stream's order.

#include <railyard/stream.hpp>

#include "api/nvshmem/layer.hpp"
#include "gpu/element_kernels.hpp"

namespace railyard::nvshmem {
namespace {

using Kind = detail::StreamOp::Kind;

void with_running_job(const Nvshmem::Host& host, auto body) {
  ApiJob::guarded(host.call(), [&] { api::with_job("OnStream", body); });
}

void enqueue_strided(const Nvshmem::Host& host, const StridedTransfer& transfer, NativeStream stream) {
  with_running_job(host, [&](Runtime& job) {
    api::check_strides(transfer.strides);
    api::check_pe(job, transfer.pe);
    if (transfer.count == 0) return;
    const std::ptrdiff_t stride = transfer.is_put ? transfer.strides.to : transfer.strides.from;
    const auto [lowest, span] = api::strided_range(transfer.count, stride, transfer.width);
    transfer.is_put
        ? api::checked_destination(job, detail::shifted(transfer.to, lowest), transfer.from, span, transfer.pe)
        : api::checked_source(job, transfer.to, detail::shifted(transfer.from, lowest), span, transfer.pe);
    launch_strided(job.handle_for_kernels(), transfer, stream);
  });
}

}  // namespace

void StreamCalls::put(void* to, const void* from, std::size_t count, std::size_t width, int pe,
                      bool /*blocking*/) const {
  host_.enqueue({Kind::put, to, from, detail::bytes_of(count, width), pe}, stream_);
}

void StreamCalls::get(void* to, const void* from, std::size_t count, std::size_t width, int pe,
                      bool /*blocking*/) const {
  host_.enqueue({Kind::get, to, from, detail::bytes_of(count, width), pe}, stream_);
}

void StreamCalls::put_signal(void* to, const void* from, std::size_t count, std::size_t width, std::uint64_t* word,
                             std::uint64_t value, int op, int pe, bool /*blocking*/) const {
  host_.enqueue({Kind::put_signal, to, from, detail::bytes_of(count, width), pe, {word, value, host_.signal_op(op)}},
                stream_);
}

void StreamCalls::put_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width,
                              int pe) const {
  enqueue_strided(host_, {true, to, from, strides, count, width, pe}, stream_);
}

void StreamCalls::get_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width,
                              int pe) const {
  enqueue_strided(host_, {false, to, from, strides, count, width, pe}, stream_);
}

void StreamCalls::quiet() const { host_.enqueue({Kind::quiet}, stream_); }

void StreamCalls::put_value(void* to, std::uint64_t value, unsigned width, int pe) const {
  with_running_job(host_, [&](Runtime& job) {
    api::checked_destination(job, to, &value, width, pe);
    launch_put_value(job.handle_for_kernels(), to, value, width, pe, stream_);
  });
}

void StreamCalls::wait_for_words(const detail::WordWatch& watch) const {
  with_running_job(host_, [&](Runtime& job) {
    if (watch.count == 0) return;
    api::checked_word(job, watch.words, watch.width, "the word");
    job.heap().offset_of(watch.words, detail::bytes_of(watch.count, watch.width), "the words");
    launch_wait_for_words(job.handle_for_kernels(), watch, stream_);
  });
}

void StreamCalls::synchronize() const {
  ApiJob::guarded(host_.call(), [&] { railyard::synchronize(stream_); });
}

}  // namespace railyard::nvshmem
