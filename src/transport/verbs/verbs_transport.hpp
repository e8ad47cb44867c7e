#pragma once

#include "transport/transport.hpp"

namespace railyard {
namespace verbs {
class Nic;
}

/// Opens one queue's transport on a NIC. `nic` is what all queues share of that NIC; the first call fills it in.
std::unique_ptr<Transport> open_verbs(const CandidatePath& path, const TransportParts& parts,
                                      std::shared_ptr<verbs::Nic>& nic);

}  // namespace railyard
