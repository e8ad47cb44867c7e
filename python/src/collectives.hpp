#pragma once

#include <mutex>

#include "operand.hpp"

namespace railyard::python {

/// The collectives on arrays that may lie anywhere. Those outside the heap pass through it piece by piece.
class Collectives {
 public:
  /// Collective: it allocates the staging buffers, which last as long as the job.
  Collectives();

  struct Request {
    Team team;
    detail::Collective kind;
    int root;
    detail::Arithmetic::Op op;
    Where where;
  };

  /// True if it staged the arrays.
  bool run(const Request& request, Operand& to, Operand& source);

  /// The stream has no work left, and may be destroyed next.
  void forget(NativeStream stream);

 private:
  struct Blocks;

  struct Stage {
    std::byte* buffer;
    std::mutex mutex;
  };

  void run_staged(const Request& request, const Blocks& blocks);

  detail::HeapExtent heap_;
  std::size_t stage_bytes_;
  Stage host_;
  Stage streams_;
  Where last_stream_;  ///< It may still be using `streams_`, whose mutex guards this.
};

}  // namespace railyard::python
