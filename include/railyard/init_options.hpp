#pragma once

namespace railyard {

/// Names a job before it exists. Copy its bytes to every PE, and keep them private: they hold the job's secret.
struct UniqueId {
  unsigned char bytes[128] = {};
};

struct InitOptions {
  /// Points at an MPI_Comm whose ranks become the PEs. The program then starts and ends MPI itself.
  const void* mpi_comm = nullptr;

  /// Joins the job of that id as PE `rank` of `size`, whatever started the process.
  const UniqueId* id = nullptr;
  int rank = 0;
  int size = 0;
};

}  // namespace railyard
