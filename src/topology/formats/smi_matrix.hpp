#pragma once

#include <optional>

#include "topology/formats/pasted_text.hpp"
#include "topology/model/machine.hpp"

namespace railyard {

// Each finds its tool's output anywhere in the text, and gives none if there is no trace of it.

/// `nvidia-smi topo -m`.
std::optional<Machine> read_nvidia_smi(const PastedText& text);

/// `rocm-smi --showtopo` and `amd-smi topology`.
std::optional<Machine> read_amd_smi(const PastedText& text);

}  // namespace railyard
