#include "transport/doorbell/provider_library.hpp"

#include <dlfcn.h>

#include "base/error.hpp"

namespace railyard::verbs {
namespace {

std::string provider_path(const Device& device) {
  Dl_info found{};
  if (dladdr(reinterpret_cast<void*>(device.context()->ops.post_send), &found) == 0 || found.dli_fname == nullptr) {
    fail(ErrorKind::system, "{}: its provider is in no shared library; link libibverbs dynamically", device.name());
  }
  return found.dli_fname;
}

}  // namespace

ProviderLibrary::ProviderLibrary(const Device& device, const char* remedy)
    : device_(device), remedy_(remedy), path_(provider_path(device)), library_(path_) {}

void* ProviderLibrary::address_of(const char* symbol) const {
  // SharedLibrary has added it to the global scope.
  void* const address = dlsym(RTLD_DEFAULT, symbol);
  if (address == nullptr)
    fail(ErrorKind::system, "{}: its provider {} has no {}; {}", device_.name(), path_, symbol, remedy_);
  return address;
}

}  // namespace railyard::verbs
