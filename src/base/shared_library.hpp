#pragma once

#include <string>

namespace railyard {

/// A library loaded at run time, so that one binary also starts where the library is absent.
/// Its code stays mapped after the last owner goes: drivers leave threads and exit handlers behind.
class SharedLibrary {
 public:
  /// Throws a system error with the loader's reason.
  explicit SharedLibrary(std::string name);
  SharedLibrary(const SharedLibrary&) = delete;
  SharedLibrary& operator=(const SharedLibrary&) = delete;
  ~SharedLibrary();

  /// Null where this version lacks the function. Use as find<decltype(f)>("f").
  template <class Function>
  Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol, false));
  }

  /// Throws a system error where this version lacks the function.
  template <class Function>
  Function* get(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol, true));
  }

 private:
  void* address_of(const char* symbol, bool required) const;

  std::string name_;
  void* handle_;
};

}  // namespace railyard
