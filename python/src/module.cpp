// railyard._native, which python/railyard/_native.pyi describes. Arrays arrive as DLPack capsules.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <railyard/railyard.h>

#include <railyard/collectives.hpp>
#include <railyard/detail/api/support.hpp>
#include <railyard/registered_buffer.hpp>
#include <railyard/stream.hpp>

#include "call.hpp"
#include "collectives.hpp"

namespace railyard::python {
namespace {

using namespace nb::literals;
using Address = std::uintptr_t;
using StreamOrHost = std::optional<Address>;
using Kind = detail::StreamOp::Kind;

void* pointer_to(Address address) { return reinterpret_cast<void*>(address); }
Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }
Where where_of(StreamOrHost stream) { return stream ? Where(pointer_to(*stream)) : std::nullopt; }

template <class Body>
auto result_of(const char* name, Body body) {
  std::optional<decltype(body())> result;
  call(name, [&] { result = body(); });
  return std::move(*result);
}

AnyArray writable(const char* name, nb::handle capsule) {
  nb::ndarray<> array;
  if (nb::try_cast(capsule, array, false)) return AnyArray(array);
  refuse("PE {}: {}: the destination is read-only; pass a writable array", my_pe(), name);
}

/// What a job's arrays keep alive.
struct Job {
  std::optional<Collectives> collectives;
  std::shared_ptr<void> memory;  ///< Once the job has ended.
};

struct Registration {
  AnyArray array;
  std::unique_ptr<RegisteredBuffer> buffer;
};

void start_job(Job& job, const std::optional<nb::bytes>& id, int rank, int size) {
  UniqueId native;
  if (id) std::memcpy(&native, id->data(), std::min(id->size(), sizeof native));
  call_alone("init", [&] {
    init({.id = id ? &native : nullptr, .rank = rank, .size = size});
    try {
      job.collectives.emplace();
    } catch (const Error&) {
      finalize();
      throw;
    }
  });
}

std::uint64_t* word_of(const AnyArray& signal) {
  using Code = nb::dlpack::dtype_code;
  const Operand word(signal, "signal", std::nullopt);
  const auto code = static_cast<Code>(signal.dtype().code);
  if (word.count() != 1 || word.bytes() != 8 || (code != Code::Int && code != Code::UInt)) {
    refuse("`signal` must be one element of a symmetric uint64 or int64 array; pass one, as in signals[0]");
  }
  return reinterpret_cast<std::uint64_t*>(word.in_place());
}

void send(Operand* to, Operand* source, std::optional<Signal> signal, int pe, Where where) {
  if (to != nullptr) to->require_like(*source);
  const std::byte* const from = to != nullptr ? source->to_read() : nullptr;
  if (to != nullptr && !to->is_contiguous()) {
    to->for_each_run(
        [&](std::byte* run, std::size_t offset, std::size_t bytes) { put(run, from + offset, bytes, pe); });
    if (!signal) return;
    fence();
    to = nullptr;
  }
  std::byte* const target = to != nullptr ? to->in_place() : nullptr;
  const std::size_t bytes = to != nullptr ? to->bytes() : 0;
  if (where)
    return detail::enqueue({signal ? Kind::put_signal : Kind::put, target, from, bytes, pe, signal.value_or(Signal())},
                           *where);
  signal ? put_signal(target, from, bytes, *signal, pe) : put(target, from, bytes, pe);
}

void bind_memory(nb::module_& module) {
  module.def("heap", [] { return std::pair(address_of(detail::heap_extent().start), detail::heap_extent().gpu); });
  module.def("allocate", [](std::size_t bytes) {
    return result_of("empty", [&] { return address_of(detail::allocate(bytes, 256)); });
  });
  module.def("deallocate", [](Address address) { call("free_dropped", [&] { deallocate(pointer_to(address)); }); });
  module.def("synchronize_device", [](const char* name) { call(name, detail::synchronize_device); });
  module.def("ptr", [](Address address, int pe) {
    return result_of("peer", [&] { return address_of(ptr(pointer_to(address), pe)); });
  });
  module.def("write", [](Address address, const nb::bytes& data) {
    call("init", [&, from = data.data(), size = data.size()] {
      detail::put_bytes(pointer_to(address), from, size, my_pe(), true);
    });
  });
  module.def("bitwise_and", [](const char* name, const nb::bytes& mine) {
    std::string bits(mine.c_str(), mine.size());
    call(name, [&] {
      detail::collective_in_any_memory(world(), {detail::Collective::reduce, bits.data(), bits.data(), bits.size()},
                                       detail::combine<std::uint8_t, BitAnd>());
    });
    return nb::bytes(bits.data(), bits.size());
  });

  module.def("describe", [](const AnyArray& array) {
    const std::vector<std::int64_t> shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
    const std::vector<std::int64_t> strides(array.stride_ptr(), array.stride_ptr() + array.ndim());
    return std::tuple(address_of(array.data()), shape, strides, std::pair(array.dtype().code, array.dtype().bits));
  });
  module.def("view",
             [](Address address, const std::vector<std::size_t>& shape, const std::vector<std::int64_t>& strides,
                std::pair<std::uint8_t, std::uint8_t> dtype, std::pair<int, int> device, nb::handle owner) {
               return nb::ndarray<nb::array_api>(pointer_to(address), shape.size(), shape.data(), owner, strides.data(),
                                                 {dtype.first, dtype.second, 1}, device.first, device.second);
             });

  nb::class_<Registration>(module, "Registration").def("close", [](Registration& registration) {
    call("Registration.close", [buffer = &registration.buffer] { buffer->reset(); });
    registration.array = {};
  });
  module.def("register", [](const AnyArray& array) {
    return new Registration{array, result_of("register", [&] {
                              const Operand memory(array, "array", std::nullopt);
                              return std::make_unique<RegisteredBuffer>(memory.in_place(), memory.bytes());
                            })};
  });
  module.def("register_symmetric", [](nb::handle capsule) {
    const AnyArray array = writable("register_symmetric", capsule);
    call("register_symmetric", [&] {
      const Operand memory(array, "array", std::nullopt);
      register_symmetric(memory.in_place(), memory.bytes());
    });
    return new Registration{array};
  });
  module.def("deregister_symmetric", [](const Registration& registration) {
    call("free_dropped", [&] { deregister_symmetric(const_cast<void*>(registration.array.data())); });
  });
}

void bind_transfers(nb::module_& module) {
  module.def(
      "put",
      [](const AnyArray& to, const AnyArray& source, int pe, StreamOrHost stream) {
        call("put", [&] {
          Operand remote(to, "to", where_of(stream));
          Operand local(source, "source", where_of(stream));
          send(&remote, &local, std::nullopt, pe, where_of(stream));
        });
      },
      "to"_a, "source"_a, "pe"_a, "stream"_a.none());
  module.def(
      "put_signal",
      [](const AnyArray& to, const AnyArray& source, const AnyArray& signal, std::uint64_t value, int op, int pe,
         StreamOrHost stream) {
        call("put_signal", [&] {
          Operand remote(to, "to", where_of(stream));
          Operand local(source, "source", where_of(stream));
          send(&remote, &local, Signal{word_of(signal), value, static_cast<SignalOp>(op)}, pe, where_of(stream));
        });
      },
      "to"_a, "source"_a, "signal"_a, "value"_a, "op"_a, "pe"_a, "stream"_a.none());
  module.def(
      "signal",
      [](const AnyArray& signal, std::uint64_t value, int op, int pe, StreamOrHost stream) {
        call("signal", [&] {
          send(nullptr, nullptr, Signal{word_of(signal), value, static_cast<SignalOp>(op)}, pe, where_of(stream));
        });
      },
      "signal"_a, "value"_a, "op"_a, "pe"_a, "stream"_a.none());
  module.def(
      "get",
      [](nb::handle capsule, const AnyArray& source, int pe, StreamOrHost stream) {
        const AnyArray to = writable("get", capsule);
        call("get", [&] {
          const Where where = where_of(stream);
          Operand local(to, "to", where);
          const Operand remote(source, "source", where);
          local.require_like(remote);
          std::byte* const target = local.to_write();
          remote.for_each_run([&](const std::byte* run, std::size_t offset, std::size_t bytes) {
            where ? OnStream(*where).get(target + offset, run, bytes, pe) : get(target + offset, run, bytes, pe);
          });
          local.unpack();
        });
      },
      "to"_a, "source"_a, "pe"_a, "stream"_a.none());
  module.def(
      "wait_until",
      [](const AnyArray& signal, int compare, std::uint64_t value, StreamOrHost stream) {
        return result_of("wait_until", [&]() -> std::optional<std::uint64_t> {
          if (!stream) return wait_until(word_of(signal), static_cast<Compare>(compare), value);
          OnStream(pointer_to(*stream)).wait_until(word_of(signal), static_cast<Compare>(compare), value);
          return std::nullopt;
        });
      },
      "signal"_a, "compare"_a, "value"_a, "stream"_a.none());
  module.def("fence", [] { call("fence", fence); });
  module.def(
      "quiet",
      [](StreamOrHost stream) { call("quiet", [&] { stream ? OnStream(pointer_to(*stream)).quiet() : quiet(); }); },
      "stream"_a.none());
}

void bind_teams(nb::module_& module) {
  nb::class_<Team>(module, "Team")
      .def("my_pe", &Team::my_pe)
      .def("n_pes", &Team::n_pes)
      .def("translate", &Team::translate)
      .def("split", [](const Team& team, int start, int stride,
                       int size) { return result_of("split", [&] { return split(team, start, stride, size); }); })
      .def("split_2d",
           [](const Team& team, int row_length) {
             const Axes axes = result_of("split_2d", [&] { return split_2d(team, row_length); });
             return std::pair(axes.row, axes.column);
           })
      .def("destroy", [](const Team& team) { call("destroy", [&] { destroy(team); }); });
  module.def("world", [] { return result_of("world", world); });
  module.def("shared_team", [] { return result_of("shared_team", shared_team); });
  module.def(
      "barrier",
      [](const Team& team, StreamOrHost stream) {
        call("barrier", [&] { detail::run_collective(team, {detail::Collective::barrier}, {}, where_of(stream)); });
      },
      "team"_a, "stream"_a.none());
}

bool run_collective(Job& job, const char* name, const Team& team, nb::handle capsule, const AnyArray& source, int root,
                    int op, StreamOrHost stream) {
  using enum detail::Collective;
  const std::string_view which = name;
  const detail::Collective kind = which == "all_reduce"       ? reduce
                                  : which == "reduce_scatter" ? reduce_scatter
                                  : which == "all_gather"     ? fcollect
                                  : which == "all_to_all"     ? all_to_all
                                                              : broadcast;
  const AnyArray to = writable(name, capsule);
  return result_of(name, [&] {
    const Where where = where_of(stream);
    Operand target(to, "to", where);
    Operand from(source, "source", where);
    return job.collectives->run({team, kind, root, static_cast<detail::Arithmetic::Op>(op), where}, target, from);
  });
}

void bind_job(nb::module_& module) {
  nb::class_<Job>(module, "Job")
      .def(nb::init())
      .def("start", start_job, "id"_a.none(), "rank"_a, "size"_a)
      .def("finalize", [](Job& job) { call_alone("finalize", [&] { detail::finalize_keeping_memory(job.memory); }); })
      .def("has_ended", [](const Job& job) { return job.memory != nullptr; })
      .def("collective", run_collective, "name"_a, "team"_a, "to"_a, "source"_a, "root"_a, "op"_a, "stream"_a.none())
      .def("synchronize", [](Job& job, Address stream) {
        call("synchronize", [&] {
          synchronize(pointer_to(stream));
          job.collectives->forget(pointer_to(stream));
        });
      });
  nb::class_<Stream>(module, "Stream").def("handle", [](const Stream& stream) { return address_of(stream); });
  module.def("create_stream", [] { return result_of("Stream", [] { return new Stream; }); });
  module.def("unique_id", [] {
    const UniqueId id = result_of("init", unique_id);
    return nb::bytes(id.bytes, sizeof id);
  });
  module.def("module_init", [](Address loaded) {
    call("module_init", [&] {
      const railyard_status status = railyard_module_init(pointer_to(loaded));
      if (status == RAILYARD_OK) return;
      const std::string_view text = railyard_last_error();
      throw Error(static_cast<ErrorKind>(status - RAILYARD_ERROR_USAGE), std::string(text.substr(text.find(' ') + 1)));
    });
  });
  module.def("prepare_exit", [](nb::handle job) {
    job.inc_ref();  // streams and peers may use its arrays until the very end
    prepare_exit();
  });
}

}  // namespace
}  // namespace railyard::python

NB_MODULE(_native, module) {
  using namespace railyard::python;
  translate_errors();
  bind_teams(module);
  bind_job(module);
  bind_memory(module);
  bind_transfers(module);
}
