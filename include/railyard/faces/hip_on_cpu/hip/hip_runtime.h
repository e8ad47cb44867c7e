#pragma once

// Enough of HIP for rocSHMEM's programs to run on the CPU target. docs/rocshmem.md says what is missing.

// HIP's own header brings these, and programs count on it.
#include <math.h>

#include <algorithm>
#include <cassert>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <railyard/faces/hip/atomics.hpp>
#include <railyard/faces/hip/indices.hpp>
#include <railyard/faces/hip/launch.hpp>
#include <railyard/faces/hip/numbers.hpp>
#include <railyard/faces/hip/wavefront.hpp>

#define __constant__
#define __managed__
#define __forceinline__ inline
#define __noinline__  // empty, since system headers spell an attribute this way
#define __align__(bytes) __attribute__((aligned(bytes)))

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a variable
#define HIP_DYNAMIC_SHARED(type, name) type* const name = static_cast<type*>(::railyard::target::dynamic_shared());
