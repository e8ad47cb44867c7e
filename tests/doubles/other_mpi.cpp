// Stands for an MPI with another ABI than Railyard's. As the real ones do, it crashes when it is given a foreign
// handle.

#include <cstdlib>

#pragma GCC visibility push(default)
extern "C" {

int PMPI_Init(int* /*argc*/, char*** /*argv*/) { return 0; }
int MPI_Initialized(int* flag) { return *flag = 1, 0; }
int MPI_Finalized(int* flag) { return *flag = 0, 0; }
int MPI_Comm_test_inter(int /*comm*/, int* /*flag*/) { std::abort(); }
}
#pragma GCC visibility pop
