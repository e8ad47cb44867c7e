#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <string>

namespace railyard::on_pe {

/// From hipMalloc or cudaMalloc where the process has a GPU's runtime or a stand-in for one, and else host memory.
class OwnMemory {
 public:
  explicit OwnMemory(std::size_t bytes) {
    for (const std::string vendor : {"hip", "cuda"}) {
      const auto allocate =
          reinterpret_cast<int (*)(void**, std::size_t)>(dlsym(RTLD_DEFAULT, (vendor + "Malloc").c_str()));
      if (allocate == nullptr || allocate(&data_, bytes) != 0) continue;
      free_ = reinterpret_cast<int (*)(void*)>(dlsym(RTLD_DEFAULT, (vendor + "Free").c_str()));
      return;
    }
    data_ = std::aligned_alloc(4096, (bytes + 4095) / 4096 * 4096);
    free_ = [](void* memory) { return std::free(memory), 0; };
  }

  OwnMemory(const OwnMemory&) = delete;
  OwnMemory& operator=(const OwnMemory&) = delete;

  ~OwnMemory() { free_(data_); }

  unsigned char* data() const { return static_cast<unsigned char*>(data_); }

 private:
  void* data_ = nullptr;
  int (*free_)(void*) = nullptr;
};

}  // namespace railyard::on_pe
