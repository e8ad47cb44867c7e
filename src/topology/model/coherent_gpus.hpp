#pragma once

#include "topology/model/machine.hpp"
#include "topology/model/names.hpp"

namespace railyard {

constexpr PciIdentity kMi300aIdentity{.vendor = 0x1002, .device = 0x74a0};

/// How many C2C links a GPU of this name has to its Grace CPU; 0 for any other model.
int c2c_links_of_model(std::string_view model);

/// Knows the GPUs that are built together with their CPU. MI300A becomes `integrated`. GH200, GB200
/// and GB300 get their C2C link, unless the file has given one, so call it after reading the links.
void identify_coherent(Gpu& gpu, const PciIdentity& id);

}  // namespace railyard
