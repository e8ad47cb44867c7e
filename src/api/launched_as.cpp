#include "api/launched_as.hpp"

#include "base/text.hpp"
#include "bootstrap/ticket.hpp"

namespace railyard::api {

Seat launched_as() {
  const Environment environment = process_environment();
  if (const auto ticket = bootstrap::ticket_from(environment)) return {ticket->rank, ticket->size};
  const auto number_in = [&](const char* variable) {
    return environment.contains(variable) ? parse_number<int>(environment.at(variable)) : std::nullopt;
  };
  for (const auto& [rank, size] : {std::pair{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                   {"RANK", "WORLD_SIZE"},
                                   {"PMI_RANK", "PMI_SIZE"},
                                   {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}) {
    if (number_in(rank) && number_in(size)) return {*number_in(rank), *number_in(size)};
  }
  return {};
}

}  // namespace railyard::api
