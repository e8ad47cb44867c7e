#pragma once

#include <vector>

#include "topology/model/machine.hpp"

namespace railyard {

/// AMD's driver shows a GPU's partitions as the PCI functions of its device. Makes them one GPU at function 0, with
/// the links of the first. Call it before normalise().
void fold_partitions(std::vector<Gpu>& gpus);

}  // namespace railyard
