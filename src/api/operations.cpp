// The host's operations, where host.hpp could not inline them.

#include <railyard/host.hpp>

#include "api/current_job.hpp"

namespace railyard {

using api::checked_destination;
using api::checked_source;
using api::with_job;

namespace {

[[gnu::always_inline]] inline void put_in_job(Runtime& job, void* to, const void* from, std::size_t bytes, int pe,
                                              bool blocking) {
  const std::uint64_t remote = checked_destination(job, to, from, bytes, pe);
  traced(Timeline::Kind::transfer, "put", pe, bytes, remote,
         [&] { job.host().put(pe, remote, from, bytes, blocking); });
}

[[gnu::always_inline]] inline void get_in_job(Runtime& job, void* to, const void* from, std::size_t bytes, int pe,
                                              bool blocking) {
  const std::uint64_t remote = checked_source(job, to, from, bytes, pe);
  traced(Timeline::Kind::transfer, "get", pe, bytes, remote, [&] { job.host().get(pe, remote, to, bytes, blocking); });
}

template <class Move>
void for_each_element(const Runtime& job, void* to, const void* from, Strides strides, std::size_t count,
                      std::size_t width, int pe, Move move) {
  api::check_pe(job, pe);
  if (count > 1) api::check_strides(strides);
  for (std::size_t i = 0; i < count; ++i) {
    move(detail::shifted(to, i * width * strides.to), detail::shifted(from, i * width * strides.from));
  }
}

}  // namespace

void* detail::mapped_address(const void* symmetric, int pe) {
  return with_job("ptr", [&](Runtime& job) -> void* {
    api::check_pe(job, pe);
    const std::int64_t offset = job.routes()[pe].offset;
    if (const std::optional<std::uint64_t> place = job.symmetric_buffers().place_of(symmetric, 0)) {
      return is_mapped(offset) ? job.symmetric_buffers().address_on(pe, *place) : nullptr;
    }
    job.heap().offset_of(symmetric, 0, "the address");
    return is_mapped(offset) ? shifted(const_cast<void*>(symmetric), offset) : nullptr;
  });
}

void detail::put(void* to, const void* from, std::size_t bytes, int pe, bool blocking) {
  with_job("put", [&](Runtime& job) { put_in_job(job, to, from, bytes, pe, blocking); });
}

void detail::get(void* to, const void* from, std::size_t bytes, int pe, bool blocking) {
  with_job("get", [&](Runtime& job) { get_in_job(job, to, from, bytes, pe, blocking); });
}

void detail::put_signal(void* to, const void* from, std::size_t bytes, Signal signal, int pe, bool blocking) {
  with_job("put_signal", [&](Runtime& job) {
    const std::uint64_t word = api::checked_word(job, signal.word, sizeof *signal.word, "the signal");
    const std::uint64_t remote = checked_destination(job, to, from, bytes, pe);
    TracedSpan data;
    if (Timeline::active != nullptr && bytes != 0) [[unlikely]]
      data.begin({Timeline::Kind::transfer, "put", pe, bytes, remote});
    const TracedSpan span(Timeline::Kind::transfer, "signal", pe, sizeof *signal.word, word);
    job.host().put_signal(pe, remote, from, bytes, {word, signal.value, signal.op}, blocking);
  });
}

std::uint64_t detail::atomic(const void* word, WordUpdate update, int pe, bool fetch) {
  return with_job("atomic", [&](Runtime& job) {
    api::check_pe(job, pe);
    const std::uint64_t remote = api::checked_word(job, word, update.width, "the word");
    return traced(Timeline::Kind::transfer, update.op == WordOp::load ? "get" : "atomic", pe, update.width, remote,
                  [&] { return job.host().atomic(pe, remote, update, fetch); });
  });
}

void detail::put_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width, int pe) {
  with_job("put", [&](Runtime& job) {
    for_each_element(job, to, from, strides, count, width, pe,
                     [&](void* target, const void* source) { put_in_job(job, target, source, width, pe, true); });
  });
}

void detail::get_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width, int pe) {
  with_job("get", [&](Runtime& job) {
    for_each_element(job, to, from, strides, count, width, pe,
                     [&](void* target, const void* source) { get_in_job(job, target, source, width, pe, false); });
    if (!is_mapped(job.routes()[pe].offset)) traced(Timeline::Kind::wait, "get", -1, 0, 0, [&] { job.host().quiet(); });
  });
}

void fence() {
  with_job("fence", [](Runtime& job) { job.host().fence(); });
}

void quiet() {
  with_job("quiet", [](Runtime& job) { traced(Timeline::Kind::wait, "quiet", -1, 0, 0, [&] { job.host().quiet(); }); });
}

void barrier() {
  with_job("barrier", [](Runtime& job) { job.teams().sync_all(detail::Collective::barrier); });
}

}  // namespace railyard
