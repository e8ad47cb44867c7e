#pragma once

// NVSHMEM 3, as an API layer over Railyard. As in the original, this header has the nvshmemx_ calls too.
// docs/nvshmem.md says what differs.

#if !defined(__cplusplus) || __cplusplus < 202002L
#error "Railyard's NVSHMEM headers need C++20: compile with -std=c++20"
#else
#include <railyard/faces/nv/collectives.hpp>
#include <railyard/faces/nv/job.hpp>
#include <railyard/faces/nv/launch.hpp>
#include <railyard/faces/nv/point_to_point.hpp>
#endif
