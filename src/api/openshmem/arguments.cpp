#include <iterator>

#include "api/openshmem/face.hpp"
#include "base/error.hpp"

namespace railyard::openshmem {
namespace {

using detail::bytes_of;

void run(const Team& team, detail::CollectiveCall call, detail::Combine reduction) {
  call.to = symmetric(call.to);
  call.from = symmetric(call.from);
  detail::collective(team, call, reduction);
}

}  // namespace

void put(void* to, const void* from, std::size_t count, std::size_t width, int pe, bool blocking) {
  detail::put_bytes(symmetric(to), from, bytes_of(count, width), pe, blocking);
}

void get(void* to, const void* from, std::size_t count, std::size_t width, int pe, bool blocking) {
  detail::get_bytes(to, symmetric(from), bytes_of(count, width), pe, blocking);
}

void put_signal(void* to, const void* from, std::size_t count, std::size_t width, std::uint64_t* word,
                std::uint64_t value, int op, int pe, bool blocking) {
  if (op != SHMEM_SIGNAL_SET && op != SHMEM_SIGNAL_ADD) {
    fail(ErrorKind::usage, "PE {}: {} is no signal operation; pass SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD", my_pe(), op);
  }
  const Signal signal{symmetric(word), value, op == SHMEM_SIGNAL_SET ? SignalOp::set : SignalOp::add};
  detail::put_signal_bytes(symmetric(to), from, bytes_of(count, width), signal, pe, blocking);
}

void iput(void* to, const void* from, std::ptrdiff_t to_stride, std::ptrdiff_t from_stride, std::size_t count,
          std::size_t width, int pe) {
  detail::put_strided(symmetric(to), from, {to_stride, from_stride}, count, width, pe);
}

void iget(void* to, const void* from, std::ptrdiff_t to_stride, std::ptrdiff_t from_stride, std::size_t count,
          std::size_t width, int pe) {
  detail::get_strided(to, symmetric(from), {to_stride, from_stride}, count, width, pe);
}

std::uint64_t apply(const void* word, detail::WordUpdate update, int pe, bool fetch) {
  return detail::update_any_word(symmetric(word), update, pe, fetch);
}

Compare comparison(int code) {
  constexpr Compare kByCode[] = {Compare::eq, Compare::ne, Compare::gt, Compare::le, Compare::lt, Compare::ge};
  if (code < 0 || code >= std::ssize(kByCode)) {
    fail(ErrorKind::usage, "PE {}: {} is no comparison; pass one of SHMEM_CMP_*", my_pe(), code);
  }
  return kByCode[code];
}

int on_team(shmem_team_t team, const detail::CollectiveCall& call, detail::Combine reduction) {
  run(team_of(team), call, reduction);
  return 0;
}

void on_set(int start, int log_stride, int size, const detail::CollectiveCall& call, detail::Combine reduction) {
  run(detail::active_set(start, log_stride, size), call, reduction);
}

}  // namespace railyard::openshmem
