#include "base/shared_library.hpp"

#include <dlfcn.h>

#include <array>
#include <csignal>

#include "base/error.hpp"

namespace railyard {
namespace {

/// Restores the signal handlers after loading. Some libraries install their own: libfabric's PSM provider turns a crash
/// or Ctrl-C into exit(1) and leaves a file behind.
void* load_keeping_signals(const std::string& name) {
  constexpr std::array kSignals{SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGINT, SIGTERM};
  std::array<struct sigaction, kSignals.size()> actions{};
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], nullptr, &actions[i]);
  void* const handle = dlopen(name.c_str(), RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE);
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &actions[i], nullptr);
  return handle;
}

}  // namespace

SharedLibrary::SharedLibrary(std::string name) : name_(std::move(name)), handle_(load_keeping_signals(name_)) {
  if (handle_ == nullptr) fail(ErrorKind::system, "cannot load {}", dlerror());
}

SharedLibrary::~SharedLibrary() { dlclose(handle_); }

void* SharedLibrary::address_of(const char* symbol, bool required) const {
  void* const address = dlsym(handle_, symbol);
  if (address == nullptr && required) fail(ErrorKind::system, "{} has no {}; install a newer one", name_, symbol);
  return address;
}

}  // namespace railyard
