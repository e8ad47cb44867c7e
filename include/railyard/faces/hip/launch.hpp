#pragma once

// hipLaunchKernelGGL on the CPU target.

#include <railyard/faces/hip_on_cpu/hip/hip_runtime_api.h>

#include <utility>

namespace railyard::hip {

struct Shape {
  dim3 blocks;
  dim3 threads;
  std::size_t shared_bytes;
  hipStream_t stream;
  bool is_cooperative = false;  ///< Refuses a grid whose blocks cannot all run at once.
};

/// A kernel with its arguments.
struct Body {
  virtual ~Body() = default;
  virtual void run() const = 0;
};

/// Takes the body over.
RAILYARD_API hipError_t launch(const Shape& shape, const Body* body);
RAILYARD_API hipError_t blocks_per_processor(int* blocks, int threads, std::size_t shared_bytes);

template <class Function>
hipError_t launch_function(const Shape& shape, Function function) {
  struct Bound : Body {
    explicit Bound(Function&& given) : bound(std::move(given)) {}
    void run() const override { bound(); }
    Function bound;
  };
  return launch(shape, new Bound(std::move(function)));
}

template <class Unknown, class... Parameters>
auto address_of(Unknown /*unknown*/, void (*kernel)(Parameters...)) {
  return kernel;
}

/// The arguments become the kernel's parameters at once, as on a GPU.
template <class... Parameters>
auto launcher_of(const Shape& shape, void (*kernel)(Parameters...)) {
  return [=](Parameters... arguments) { launch_function(shape, [=] { kernel(arguments...); }); };
}

/// A kernel whose template arguments are to be deduced, or that is overloaded, has no address until it is called.
template <class Address, class Call>
auto launcher(const Shape& shape, Address address, Call call) {
  if constexpr (requires { address(0); }) {
    return launcher_of(shape, address(0));
  } else {
    return [=](auto... arguments) {
      launch_function(shape, [call, ... values = std::move(arguments)] { call(values...); });
    };
  }
}

template <class... Parameters, std::size_t... Indices>
hipError_t launch_packed(const Shape& shape, void (*kernel)(Parameters...), [[maybe_unused]] void** arguments,
                         std::index_sequence<Indices...> /*indices*/) {
  return launch_function(shape,
                         [kernel, ... values = *static_cast<Parameters*>(arguments[Indices])] { kernel(values...); });
}

inline Shape shape_of(dim3 blocks, dim3 threads, std::size_t shared_bytes, hipStream_t stream) {
  return {blocks, threads, shared_bytes, stream};
}

}  // namespace railyard::hip

#define HIP_KERNEL_NAME(...) __VA_ARGS__

// clang-format off
#define hipLaunchKernelGGL(kernel, blocks, threads, shared_bytes, stream, ...) \
  ::railyard::hip::launcher( \
      ::railyard::hip::shape_of(blocks, threads, shared_bytes, stream), \
      [&](auto railyard_any) -> decltype(::railyard::hip::address_of(railyard_any, (kernel))) { \
        return ::railyard::hip::address_of(railyard_any, (kernel)); \
      }, \
      [&](const auto&... railyard_arguments) { (kernel)(railyard_arguments...); })(__VA_ARGS__)
// clang-format on

// A kernel that has been cast to void* has lost its parameters, so these take only a typed one.

template <class... Parameters>
hipError_t hipLaunchKernel(void (*kernel)(Parameters...), dim3 blocks, dim3 threads, void** arguments,
                           std::size_t shared_bytes = 0, hipStream_t stream = nullptr) {
  return railyard::hip::launch_packed({blocks, threads, shared_bytes, stream}, kernel, arguments,
                                      std::index_sequence_for<Parameters...>());
}

template <class... Parameters>
hipError_t hipLaunchCooperativeKernel(void (*kernel)(Parameters...), dim3 blocks, dim3 threads, void** arguments,
                                      std::size_t shared_bytes, hipStream_t stream) {
  return railyard::hip::launch_packed({blocks, threads, shared_bytes, stream, true}, kernel, arguments,
                                      std::index_sequence_for<Parameters...>());
}

template <class Kernel>
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel /*kernel*/, int threads,
                                                        std::size_t shared_bytes) {
  return railyard::hip::blocks_per_processor(blocks, threads, shared_bytes);
}
