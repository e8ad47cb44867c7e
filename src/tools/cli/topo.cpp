#include <iostream>

#include "tools/cli/commands.hpp"
#include "tools/cli/machine_input.hpp"
#include "tools/report/machine/machine_report.hpp"
#include "topology/discover/inspect.hpp"
#include "topology/formats/snapshot.hpp"

namespace railyard::cli {
namespace {

struct TopoOptions {
  std::optional<std::string> input;
  std::string format = "text";
};

std::string render(const TopoOptions& options) {
  const Settings settings = load_settings();
  if (options.input) warn_of_unused_overlay(settings);
  const auto [machine, condition] = load_snapshot(options.input, settings);
  if (options.format == "json") return write_snapshot(machine, options.input ? condition : inspect(machine));
  const GpuRails rails = gpu_rails(machine, settings);
  if (options.format == "csv") return machine_as_csv(machine, rails, settings.gid_index);
  if (options.format == "svg") return machine_as_svg(machine, rails);
  if (options.format == "nccl") return machine_as_nccl_xml(machine, rails);
  return machine_as_text(machine, rails, settings.gid_index);
}

}  // namespace

void add_topo_command(CLI::App& app) {
  const auto options = std::make_shared<TopoOptions>();
  CLI::App* const command = app.add_subcommand("topo", "Show a machine's NUMA nodes, GPUs, NICs and PCIe tree");
  command
      ->add_option("-i,--input", options->input,
                   "A snapshot, NCCL or hwloc XML, or an smi tool's matrix (default: this machine)")
      ->type_name("FILE");
  command->add_option("-f,--format", options->format, "What to print; json is a snapshot, nccl is NCCL's XML")
      ->transform(CLI::IsMember({"text", "csv", "json", "nccl", "svg"}, CLI::ignore_case))
      ->capture_default_str();
  command->callback([options] { std::cout << render(*options); });
}

}  // namespace railyard::cli
