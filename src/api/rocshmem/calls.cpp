// The host calls that rocSHMEM shares with other APIs.

#include "api/core/host_calls.hpp"
#include "api/rocshmem/layer.hpp"

template class railyard::detail::HostCalls<railyard::roc::Rocshmem>;
