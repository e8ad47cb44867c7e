// The host's operations, where host.hpp could not inline them.

#include <railyard/host.hpp>

#include "api/current_job.hpp"

namespace railyard {

using api::checked_destination;
using api::checked_source;
using api::with_job;

void* detail::mapped_address(const void* symmetric, int pe) {
  return with_job("ptr", [&](Runtime& job) -> void* {
    api::check_pe(job, pe);
    job.heap().offset_of(symmetric, 0, "the address");
    const std::int64_t offset = job.routes()[pe].offset;
    return is_mapped(offset) ? shifted(const_cast<void*>(symmetric), offset) : nullptr;
  });
}

void detail::put(void* to, const void* from, std::size_t bytes, int pe, bool blocking) {
  with_job("put", [&](Runtime& job) {
    job.host().put(pe, checked_destination(job, to, from, bytes, pe), from, bytes, blocking);
  });
}

void detail::get(void* to, const void* from, std::size_t bytes, int pe, bool blocking) {
  with_job("get",
           [&](Runtime& job) { job.host().get(pe, checked_source(job, to, from, bytes, pe), to, bytes, blocking); });
}

void detail::put_signal(void* to, const void* from, std::size_t bytes, Signal signal, int pe, bool blocking) {
  with_job("put_signal", [&](Runtime& job) {
    const std::uint64_t word = api::checked_word(job, signal.word, sizeof *signal.word, "the signal");
    const std::uint64_t remote = checked_destination(job, to, from, bytes, pe);
    job.host().put_signal(pe, remote, from, bytes, {word, signal.value, signal.op}, blocking);
  });
}

std::uint64_t detail::atomic(const void* word, WordUpdate update, int pe, bool fetch) {
  return with_job("atomic", [&](Runtime& job) {
    api::check_pe(job, pe);
    return job.host().atomic(pe, api::checked_word(job, word, update.width, "the word"), update, fetch);
  });
}

std::uint64_t detail::wait_until(const WaitFor& wait) {
  return with_job("wait_until", [&](Runtime& job) {
    const std::uint64_t offset = api::checked_word(job, wait.word, wait.width, "the word");
    HostPath& host = job.host();
    std::uint64_t seen = 0;
    host.wait("wait_until",
              [&] { return wait.condition(seen = host.load(offset, wait.width), wait.compare, wait.reference); });
    host.admit_arrivals();
    return seen;
  });
}

bool detail::test(const WaitFor& wait) {
  return with_job("test", [&](Runtime& job) {
    const std::uint64_t offset = api::checked_word(job, wait.word, wait.width, "the word");
    const bool met = wait.condition(job.host().load(offset, wait.width), wait.compare, wait.reference);
    met ? job.host().admit_arrivals() : void(job.host().poll());
    return met;
  });
}

void fence() {
  with_job("fence", [](Runtime& job) { job.host().fence(); });
}

void quiet() {
  with_job("quiet", [](Runtime& job) { job.host().quiet(); });
}

void barrier() {
  with_job("barrier", [](Runtime& job) { job.barrier().meet(Collective::barrier); });
}

}  // namespace railyard
