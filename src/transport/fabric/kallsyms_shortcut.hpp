#pragma once

#include <mutex>

#include "base/shared_library.hpp"

namespace railyard::fabric {

/// libfabric up to 1.18 starts its verbs provider whichever is wanted, and that reads all of /proc/kallsyms twice to
/// learn whether RDMA NICs can reach GPUs. It costs more than all the rest of a PE's init, and no setting turns it off.
///
/// While this object exists, libfabric alone cannot open that file, which it takes for a no. The object does nothing on
/// a machine with an RDMA device, where the answer matters, or with a later libfabric, which asks only on demand.
class KallsymsShortcut {
 public:
  explicit KallsymsShortcut(const SharedLibrary& libfabric);
  KallsymsShortcut(const KallsymsShortcut&) = delete;
  KallsymsShortcut& operator=(const KallsymsShortcut&) = delete;
  ~KallsymsShortcut();

  /// The word through which a library calls a function of another.
  struct Import {
    void** slot = nullptr;
    bool is_read_only = false;
  };

 private:
  std::unique_lock<std::mutex> lock_;
  Import fopen_;
  void* original_ = nullptr;
};

}  // namespace railyard::fabric
