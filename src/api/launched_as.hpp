#pragma once

namespace railyard::api {

struct Seat {
  int rank = 0;
  int size = 1;
};

/// What the process's launcher says. Programs pick their device by it, before there is a job.
Seat launched_as();

}  // namespace railyard::api
