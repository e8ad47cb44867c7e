#pragma once

#include "transport/transport.hpp"

namespace railyard {

/// Opens the NIC at the way's own end. Each of its links is a reliable queue pair.
std::unique_ptr<Transport> open_verbs(const CandidatePath& way, const TransportParts& parts);

}  // namespace railyard
