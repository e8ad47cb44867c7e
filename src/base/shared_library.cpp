#include "base/shared_library.hpp"

#include <dlfcn.h>

#include "base/error.hpp"

namespace railyard {

SharedLibrary::SharedLibrary(std::string name)
    : name_(std::move(name)), handle_(dlopen(name_.c_str(), RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE)) {
  if (handle_ == nullptr) fail(ErrorKind::system, "cannot load {}", dlerror());
}

SharedLibrary::~SharedLibrary() { dlclose(handle_); }

void* SharedLibrary::address_of(const char* symbol, bool required) const {
  void* const address = dlsym(handle_, symbol);
  if (address == nullptr && required) fail(ErrorKind::system, "{} has no {}; install a newer one", name_, symbol);
  return address;
}

}  // namespace railyard
