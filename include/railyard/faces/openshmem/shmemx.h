/* Railyard adds no extensions to OpenSHMEM. */
#include "shmem.h"
