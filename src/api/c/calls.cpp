// <railyard/railyard.h>, over the native API.

#include <railyard/railyard.h>

#include <array>
#include <bit>
#include <railyard/collectives.hpp>
#include <railyard/detail/api/bindings.hpp>
#include <railyard/detail/api/handles.hpp>
#include <railyard/registered_buffer.hpp>
#include <railyard/stream.hpp>

#include "api/core/modules.hpp"
#include "api/current_job.hpp"
#include "base/error.hpp"

struct railyard_registration {
  railyard::RegisteredBuffer buffer;
};

namespace railyard::c_api {
namespace {

using detail::Arithmetic;
using detail::Collective;

static_assert(RAILYARD_TEAM_NONE == detail::kNoTeam && RAILYARD_TEAM_WORLD == detail::kWorldTeam &&
              RAILYARD_TEAM_SHARED == detail::kSharedTeam);
static_assert(RAILYARD_OP_XOR == static_cast<int>(Arithmetic::Op::bit_xor));
static_assert(RAILYARD_CMP_LE == static_cast<int>(Compare::le));
static_assert(RAILYARD_ERROR_TIMEOUT == RAILYARD_ERROR_USAGE + static_cast<int>(ErrorKind::timeout));

// It has no destructor, since exit handlers make calls after a thread's objects are destroyed.
thread_local std::array<char, 4096> last_error{};

/// For a catch block.
railyard_status record_error(const char* call) {
  try {
    throw;
  } catch (const std::exception& error) {
    std::snprintf(last_error.data(), last_error.size(), "%s: %s", call, detail::explain(error, "RAILYARD").c_str());
    const auto* const ours = dynamic_cast<const Error*>(&error);
    return static_cast<railyard_status>(RAILYARD_ERROR_USAGE +
                                        static_cast<int>(ours != nullptr ? ours->kind() : ErrorKind::system));
  }
}

template <class Body>
railyard_status attempt(const char* call, Body body) try {
  body();
  return RAILYARD_OK;
} catch (const std::exception&) {
  return record_error(call);
}

template <class Body>
railyard_status attempt_in_job(const char* call, Body body) {
  return attempt(call, [&] {
    if (api::parent_job) api::refuse_without_job(call);
    if (api::current_job == nullptr) fail(ErrorKind::usage, "no job runs; call railyard_init first");
    body();
  });
}

template <class Query>
int number_or_none(const char* call, Query query) {
  int number = -1;
  attempt_in_job(call, [&] { number = query(); });
  return number;
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) fail(ErrorKind::usage, "the argument `{}` is null", name);
  return *pointer;
}

std::optional<NativeStream> stream_or_host(railyard_stream stream) {
  return stream == RAILYARD_HOST ? std::nullopt : std::optional(stream);
}

/// With any operation.
Arithmetic number_type(int type) {
  using enum Arithmetic::Number;
  constexpr std::array<std::pair<Arithmetic::Number, std::uint8_t>, RAILYARD_FLOAT64 + 1> kTypes{{{integer, 1},
                                                                                                  {integer, 2},
                                                                                                  {integer, 4},
                                                                                                  {integer, 8},
                                                                                                  {natural, 1},
                                                                                                  {natural, 2},
                                                                                                  {natural, 4},
                                                                                                  {natural, 8},
                                                                                                  {half, 2},
                                                                                                  {bfloat, 2},
                                                                                                  {real, 4},
                                                                                                  {real, 8}}};
  if (type < 0 || type >= std::ssize(kTypes)) {
    fail(ErrorKind::usage, "{} is no type; pass one from RAILYARD_INT8 to RAILYARD_FLOAT64", type);
  }
  return {{}, kTypes[type].first, kTypes[type].second};
}

Compare comparison(int compare) {
  if (compare < 0 || compare > RAILYARD_CMP_LE) {
    fail(ErrorKind::usage, "{} is no comparison; pass one of RAILYARD_CMP_*", compare);
  }
  return static_cast<Compare>(compare);
}

detail::WordOp word_op(int op, Arithmetic type) {
  using enum detail::WordOp;
  switch (op) {
    case RAILYARD_OP_SET: return set;
    case RAILYARD_OP_SUM: return type.number == Arithmetic::Number::real ? add_float : add;
    case RAILYARD_OP_AND: return bit_and;
    case RAILYARD_OP_OR: return bit_or;
    case RAILYARD_OP_XOR: return bit_xor;
    default: fail(ErrorKind::usage, "{} is no operation of an atomic; pass RAILYARD_OP_SET, SUM, AND, OR or XOR", op);
  }
}

std::uint64_t word_at(const void* value, Arithmetic type, const char* name) {
  if (type.width < 4) fail(ErrorKind::usage, "an atomic needs a type of 4 or 8 bytes, but this has {}", type.width);
  std::uint64_t word = 0;
  std::memcpy(&word, &required(static_cast<const char*>(value), name), type.width);
  return word;
}

void update(void* word, detail::WordUpdate update, void* old, int pe) {
  const std::uint64_t before = detail::update_any_word(word, update, pe, old != nullptr);
  if (old != nullptr) std::memcpy(old, &before, update.width);
}

railyard_status move_data(const char* name, railyard_team_id team, const detail::CollectiveCall& call,
                          railyard_stream stream) {
  return attempt_in_job(name, [&] { run_collective(detail::team_numbered(team), call, {}, stream_or_host(stream)); });
}

railyard_status reduce_data(const char* name, railyard_team_id team, detail::CollectiveCall call, int type, int op,
                            railyard_stream stream) {
  return attempt_in_job(name, [&] {
    Arithmetic arithmetic = number_type(type);
    if (op < 0 || op > RAILYARD_OP_XOR) {
      fail(ErrorKind::usage, "{} is no reduction; pass one from RAILYARD_OP_SUM to RAILYARD_OP_XOR", op);
    }
    arithmetic.op = static_cast<Arithmetic::Op>(op);
    call.width = arithmetic.width;
    run_collective(detail::team_numbered(team), call, arithmetic, stream_or_host(stream));
  });
}

}  // namespace
}  // namespace railyard::c_api

using namespace railyard;
using namespace railyard::c_api;

const char* railyard_last_error() { return last_error.data(); }

railyard_status railyard_get_unique_id(railyard_unique_id* id) {
  return attempt(__func__, [&] {
    railyard_unique_id& result = required(id, "id");
    result = std::bit_cast<railyard_unique_id>(unique_id());
  });
}

railyard_status railyard_init() {
  return attempt(__func__, [] { init(); });
}

railyard_status railyard_init_with_id(const railyard_unique_id* id, int rank, int size) {
  return attempt(__func__, [&] {
    const auto native = std::bit_cast<UniqueId>(required(id, "id"));
    init({.id = &native, .rank = rank, .size = size});
  });
}

railyard_status railyard_finalize() {
  return api::parent_job ? attempt(__func__, finalize) : attempt_in_job(__func__, finalize);
}

int railyard_my_pe() { return api::parent_job ? my_pe() : number_or_none(__func__, my_pe); }
int railyard_n_pes() { return api::parent_job ? n_pes() : number_or_none(__func__, n_pes); }

railyard_status railyard_module_init(void* module) {
  return attempt_in_job(__func__, [&] { detail::tell_loaded_module(module); });
}

railyard_status railyard_allocate(size_t bytes, size_t alignment, void** symmetric) {
  return attempt_in_job(__func__, [&] {
    void*& result = required(symmetric, "symmetric") = nullptr;
    result = detail::allocate(bytes, alignment);
  });
}

railyard_status railyard_deallocate(void* symmetric) {
  return attempt_in_job(__func__, [&] { deallocate(symmetric); });
}

railyard_status railyard_ptr(const void* symmetric, int pe, void** mapped) {
  return attempt_in_job(__func__, [&] { required(mapped, "mapped") = detail::mapped_address(symmetric, pe); });
}

railyard_status railyard_heap_base(int pe, void** mapped) {
  return attempt_in_job(__func__, [&] { required(mapped, "mapped") = ptr(detail::heap_extent().start, pe); });
}

railyard_status railyard_register(const void* start, size_t bytes, railyard_registration** registration) {
  return attempt_in_job(__func__, [&] {
    railyard_registration*& result = required(registration, "registration") = nullptr;
    result = new railyard_registration{{start, bytes}};
  });
}

void railyard_deregister(railyard_registration* registration) { delete registration; }

railyard_status railyard_register_symmetric(void* start, size_t bytes) {
  return attempt_in_job(__func__, [&] { register_symmetric(start, bytes); });
}

railyard_status railyard_deregister_symmetric(void* start) {
  return attempt_in_job(__func__, [&] { deregister_symmetric(start); });
}

railyard_status railyard_stream_create(railyard_stream* stream) {
  return attempt_in_job(__func__, [&] {
    railyard_stream& result = required(stream, "stream");
    result = api::with_job("Stream", [](Runtime& job) { return job.create_stream(); });
  });
}

railyard_status railyard_stream_destroy(railyard_stream stream) {
  return attempt_in_job(__func__, [&] {
    if (api::current_job->destroy_stream(stream)) return;
    fail(ErrorKind::usage, "that is no live stream from railyard_stream_create; destroy each of those once");
  });
}

railyard_status railyard_synchronize(railyard_stream stream) {
  return attempt_in_job(__func__, [&] {
    if (stream != RAILYARD_HOST) synchronize(stream);
  });
}

railyard_status railyard_put(void* to, const void* from, size_t bytes, int pe, railyard_stream stream) {
  return attempt_in_job(__func__, [&] {
    if (stream == RAILYARD_HOST) return detail::put_bytes(to, from, bytes, pe, true);
    detail::enqueue({detail::StreamOp::Kind::put, to, from, bytes, pe}, stream);
  });
}

railyard_status railyard_get(void* to, const void* from, size_t bytes, int pe, railyard_stream stream) {
  return attempt_in_job(__func__, [&] {
    if (stream == RAILYARD_HOST) return detail::get_bytes(to, from, bytes, pe, true);
    detail::enqueue({detail::StreamOp::Kind::get, to, from, bytes, pe}, stream);
  });
}

railyard_status railyard_put_nbi(void* to, const void* from, size_t bytes, int pe) {
  return attempt_in_job(__func__, [&] { detail::put_bytes(to, from, bytes, pe, false); });
}

railyard_status railyard_get_nbi(void* to, const void* from, size_t bytes, int pe) {
  return attempt_in_job(__func__, [&] { detail::get_bytes(to, from, bytes, pe, false); });
}

railyard_status railyard_put_signal(void* to, const void* from, size_t bytes, uint64_t* signal, uint64_t value, int op,
                                    int pe, railyard_stream stream) {
  return attempt_in_job(__func__, [&] {
    if (op != RAILYARD_OP_SET && op != RAILYARD_OP_SUM) {
      fail(ErrorKind::usage, "{} is no operation of a signal; pass RAILYARD_OP_SET or RAILYARD_OP_SUM", op);
    }
    const Signal update{signal, value, op == RAILYARD_OP_SET ? SignalOp::set : SignalOp::add};
    if (stream == RAILYARD_HOST) return detail::put_signal_bytes(to, from, bytes, update, pe, true);
    detail::enqueue({detail::StreamOp::Kind::put_signal, to, from, bytes, pe, update}, stream);
  });
}

railyard_status railyard_atomic(void* word, int type, int op, const void* value, void* old, int pe) {
  return attempt_in_job(__func__, [&] {
    const Arithmetic number = number_type(type);
    update(word, {word_op(op, number), number.width, word_at(value, number, "value")}, old, pe);
  });
}

railyard_status railyard_compare_swap(void* word, int type, const void* expected, const void* desired, void* old,
                                      int pe) {
  return attempt_in_job(__func__, [&] {
    const Arithmetic number = number_type(type);
    update(word,
           {detail::WordOp::compare_swap, number.width, word_at(desired, number, "desired"),
            word_at(expected, number, "expected")},
           old, pe);
  });
}

railyard_status railyard_wait_until(const uint64_t* word, int compare, uint64_t reference, railyard_stream stream) {
  return attempt_in_job(__func__, [&] {
    if (stream != RAILYARD_HOST) return OnStream(stream).wait_until(word, comparison(compare), reference);
    wait_until(word, comparison(compare), reference);
  });
}

railyard_status railyard_test(const uint64_t* word, int compare, uint64_t reference, int* holds) {
  return attempt_in_job(__func__, [&] { required(holds, "holds") = test(word, comparison(compare), reference); });
}

railyard_status railyard_fence() { return attempt_in_job(__func__, fence); }

railyard_status railyard_quiet(railyard_stream stream) {
  return attempt_in_job(__func__, [&] { stream == RAILYARD_HOST ? quiet() : OnStream(stream).quiet(); });
}

railyard_status railyard_team_split(railyard_team_id parent, int start, int stride, int size, railyard_team_id* team) {
  return attempt_in_job(__func__, [&] {
    railyard_team_id& result = required(team, "team") = RAILYARD_TEAM_NONE;
    result = detail::number_of(split(detail::team_numbered(parent), start, stride, size).data());
  });
}

railyard_status railyard_team_destroy(railyard_team_id team) {
  return attempt_in_job(__func__, [&] { destroy(detail::team_numbered(team)); });
}

int railyard_team_my_pe(railyard_team_id team) {
  return number_or_none(__func__, [&] { return detail::team_numbered(team).my_pe(); });
}

int railyard_team_n_pes(railyard_team_id team) {
  return number_or_none(__func__, [&] { return detail::team_numbered(team).n_pes(); });
}

int railyard_team_translate(railyard_team_id team, int member, railyard_team_id other) {
  return number_or_none(__func__,
                        [&] { return detail::team_numbered(team).translate(member, detail::team_numbered(other)); });
}

railyard_status railyard_barrier(railyard_team_id team, railyard_stream stream) {
  return move_data(__func__, team, {Collective::barrier}, stream);
}

railyard_status railyard_sync(railyard_team_id team, railyard_stream stream) {
  return move_data(__func__, team, {Collective::sync}, stream);
}

railyard_status railyard_broadcast(railyard_team_id team, void* to, const void* from, size_t bytes, int root,
                                   railyard_stream stream) {
  return move_data(__func__, team, {Collective::broadcast, to, from, bytes, 1, root}, stream);
}

railyard_status railyard_collect(railyard_team_id team, void* to, const void* from, size_t bytes,
                                 railyard_stream stream) {
  return move_data(__func__, team, {Collective::collect, to, from, bytes}, stream);
}

railyard_status railyard_fcollect(railyard_team_id team, void* to, const void* from, size_t bytes,
                                  railyard_stream stream) {
  return move_data(__func__, team, {Collective::fcollect, to, from, bytes}, stream);
}

railyard_status railyard_all_to_all(railyard_team_id team, void* to, const void* from, size_t bytes,
                                    railyard_stream stream) {
  return move_data(__func__, team, {Collective::all_to_all, to, from, bytes}, stream);
}

railyard_status railyard_all_to_all_shares(railyard_team_id team, void* to, const size_t* to_offsets, const void* from,
                                           const size_t* from_offsets, const size_t* from_sizes,
                                           railyard_stream stream) {
  return move_data(
      __func__, team,
      {.kind = Collective::all_to_all_shares, .to = to, .from = from, .shares = {to_offsets, from_offsets, from_sizes}},
      stream);
}

railyard_status railyard_reduce(railyard_team_id team, void* to, const void* from, size_t count, int type, int op,
                                railyard_stream stream) {
  return reduce_data(__func__, team, {Collective::reduce, to, from, count}, type, op, stream);
}

railyard_status railyard_reduce_scatter(railyard_team_id team, void* to, const void* from, size_t count, int type,
                                        int op, railyard_stream stream) {
  return reduce_data(__func__, team, {Collective::reduce_scatter, to, from, count}, type, op, stream);
}
