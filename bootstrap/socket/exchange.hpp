#pragma once

// Bruck's collectives: in round k, PE i sends to PE i + 2^k and receives from PE i - 2^k, modulo N. So a job of N PEs
// needs N log N connections and messages.

#include <functional>
#include <string>
#include <vector>

namespace railyard::bootstrap {

int round_count(int size);
inline int receiver_in(int round, int rank, int size) { return (rank + (1 << round)) % size; }
inline int sender_in(int round, int rank, int size) { return (rank + size - (1 << round)) % size; }

/// Sends one round's message and returns the one received.
using SendRecv = std::function<std::string(int round, const std::string& message)>;

std::vector<std::string> all_gather(int rank, int size, std::string mine, const SendRecv& send_recv);
std::vector<std::string> all_to_all(int rank, std::vector<std::string> outgoing, const SendRecv& send_recv);

}  // namespace railyard::bootstrap
