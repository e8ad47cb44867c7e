#include "tools/report/plan/export_shell.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace railyard {
namespace {

// Innermost launcher first: torchrun may run under mpirun, and either inherits the rank of a scheduler's task.
constexpr auto kLocalRanks = std::to_array<std::string_view>({
    "LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "PALS_LOCAL_RANKID",
    "PMI_LOCAL_RANK",
    "JSM_NAMESPACE_LOCAL_RANK",
    "FLUX_TASK_LOCAL_ID",
    "SLURM_LOCALID",
});

constexpr int kFullMemberBit = 0x8000;

}  // namespace

std::string shell_export(std::string_view name, std::string_view value) {
  return fmt::format("export {}={}", name, shell_quoted(value));
}

ShellLines by_local_rank(const std::vector<ShellLines>& ranks, const ShellLines& otherwise) {
  if (std::ranges::count(ranks, ranks.front()) == std::ssize(ranks)) return ranks.front();
  ShellLines lines{
      fmt::format("case \"${{{}:-{}\" in", fmt::join(kLocalRanks, ":-${"), std::string(kLocalRanks.size(), '}'))};
  const auto add = [&](const std::string& pattern, const ShellLines& commands) {
    if (!commands.empty()) lines.push_back(fmt::format("  {}) {} ;;", pattern, fmt::join(commands, "; ")));
  };
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) add(std::to_string(rank), ranks[rank]);
  add("*", otherwise);
  lines.emplace_back("esac");
  return lines;
}

// As in a job, a full member's entry comes before a limited one's.
ShellLines export_pkey_index(std::string_view name, int partition, const std::vector<DevicePort>& ports) {
  std::vector<std::string> tables;
  tables.reserve(ports.size());
  for (const auto& [device, port] : ports) tables.push_back(shell_quoted(fmt::format("{}/ports/{}", device, port)));
  return {fmt::format("# {} is an index into each port's P_Key table, not the key.", name),
          fmt::format("railyard_index=$(for port in {}; do", fmt::join(tables, " ")),
          fmt::format(R"(  (cd "/sys/class/infiniband/$port/pkeys" && {{ grep -lx {:#06x} * || grep -lx {:#06x} *; }}))"
                      " 2>/dev/null | sort -n | sed -n 1p | grep . || echo none",
                      partition | kFullMemberBit, partition),
          "done | sort -u)",
          R"(case "$railyard_index" in)",
          fmt::format(R"(  *[!0-9]*) echo "railyard: {} is not set: the rails do not all hold P_Key {:#06x} at one )"
                      R"(index" >&2 ;;)",
                      name, partition | kFullMemberBit),
          fmt::format(R"(  *) export {}="$railyard_index" ;;)", name),
          "esac",
          "unset railyard_index"};
}

}  // namespace railyard
