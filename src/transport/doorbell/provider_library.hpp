#pragma once

#include "base/shared_library.hpp"
#include "transport/verbs/device.hpp"

namespace railyard::verbs {

/// The library that libibverbs has chosen to drive a device. No other may be given that device's objects, however alike
/// its name.
class ProviderLibrary {
 public:
  /// `remedy` is for a library that lacks a call.
  ProviderLibrary(const Device& device, const char* remedy);

  /// As in ordinary linking, the program and what it preloads come first.
  template <class Function>
  Function* get(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol));
  }

 private:
  void* address_of(const char* symbol) const;

  const Device& device_;
  const char* remedy_;
  std::string path_;
  SharedLibrary library_;
};

}  // namespace railyard::verbs

/// Declares a member that is named after the call, in a class that has a `library`.
#define RAILYARD_PROVIDER_CALL(name) decltype(&::name) const name = library.get<decltype(::name)>(#name)
