// Whether the kernel lets a job's processes pin memory, leaves it in place, and runs them near their devices.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "tools/doctor/checks.hpp"

namespace railyard::doctor {
namespace {

/// More than the heap's size is pinned, because a NIC keeps its earlier registrations when the heap grows.
constexpr double kPinnedPerHeapByte = 4;

std::string kib_text(double kib) {
  return kib >= 1 << 20   ? fmt::format("{:.4g} GiB", kib / (1 << 20))
         : kib >= 1 << 10 ? fmt::format("{:.4g} MiB", kib / (1 << 10))
                          : fmt::format("{:g} KiB", kib);
}

/// The NUMA nodes of the PEs' GPUs or, if there are none, of the rails.
std::set<std::optional<int>> device_nodes(const CheckContext& context) {
  std::set<std::optional<int>> nodes;
  for (const JobPe& pe : context.job().pes) {
    if (pe.gpu) nodes.insert(context.machine().gpus[*pe.gpu].numa);
  }
  if (!nodes.empty()) return nodes;
  for (const NetPort* rail : context.rails) nodes.insert(rail->nic->numa);
  return nodes;
}

}  // namespace

void check_locked_memory(const CheckContext& context, Check& check) {
  if (context.rails.empty()) return check.conclude(Status::skipped, "no rail");
  const Condition& condition = context.condition;
  if (condition.locked_kib == Condition::kUnlimited) return check.conclude(Status::ok, "unlimited");
  if (condition.ipc_lock == true) return check.conclude(Status::ok, "CAP_IPC_LOCK lifts the limit");
  if (!condition.locked_kib) return check.conclude(Status::unknown, kNotRecorded);
  std::size_t rails = 0;
  for (const JobPe& pe : context.job().pes) rails = std::max(rails, pe.rails.size());
  const double needed = kPinnedPerHeapByte * context.settings().heap_size / 1024 * rails;
  const std::string limit = kib_text(*condition.locked_kib);
  if (*condition.locked_kib >= needed) return check.conclude(Status::ok, limit);
  if (!condition.ipc_lock) return check.conclude(Status::unknown, limit + ", but CAP_IPC_LOCK may lift that");
  check.add({"locked-memory",
             fmt::format("a process may lock {}, where a full heap on {} takes up to {}", limit, counted(rails, "rail"),
                         kib_text(needed)),
             "run `ulimit -l unlimited`; that may need `* - memlock unlimited` in /etc/security/limits.conf, "
             "`LimitMEMLOCK=infinity` for a service, or `--ulimit memlock=-1` for a container"});
  check.summary = limit;
}

void check_numa_balancing(const CheckContext& context, Check& check) {
  // NUMA balancing skips pinned and bound pages, so NICs are safe. But each page that it unmaps stalls a GPU.
  if (context.machine().gpus.empty()) return check.conclude(Status::skipped, "no GPU");
  if (context.machine().numa.size() == 1) return check.conclude(Status::skipped, "one NUMA node");
  const std::optional<bool> on = context.condition.numa_balancing;
  if (!on) return check.conclude(Status::unknown, kNotRecorded);
  if (*on) {
    check.add({"numa-balancing", "the kernel moves pages between NUMA nodes, and GPUs stall while it does",
               "run `sudo sysctl kernel.numa_balancing=0`, and put that in /etc/sysctl.d to keep it"});
  }
  check.conclude(Status::ok, *on ? "on" : "off");
}

void check_binding(const CheckContext& context, Check& check) {
  const std::set<std::optional<int>> nodes = device_nodes(context);
  if (nodes.empty()) return check.conclude(Status::skipped, "no GPU and no rail");
  const CpuSet& cpus = context.condition.cpus;
  if (cpus.empty()) return check.conclude(Status::unknown, kNotRecorded);
  std::vector<int> far;
  std::size_t near = 0;
  for (const std::optional<int>& id : nodes) {
    const NumaNode* node = id ? find_numa_node(context.machine(), *id) : nullptr;
    if (node == nullptr || node->cpus.empty()) continue;
    if (std::ranges::any_of(node->cpus, [&](int cpu) { return std::ranges::binary_search(cpus, cpu); })) {
      ++near;
    } else {
      far.push_back(*id);
    }
  }
  const bool has_gpus = !context.machine().gpus.empty();
  const std::string summary = "CPUs " + format_cpu_list(cpus);
  if (!far.empty() && (far.size() == nodes.size() || (has_gpus && context.condition.every_gpu))) {
    check.add(
        {"cpu-binding",
         fmt::format("the binding to {} has none on NUMA node {}, where {} are", summary, fmt::join(far, " or "),
                     has_gpus ? "GPUs" : "the rails"),
         fmt::format("start the PEs of those devices with `numactl --cpunodebind={}`, or leave binding to Railyard: "
                     "`mpirun --bind-to none`, `srun --cpu-bind=none`",
                     far.front())});
  }
  if (near == nodes.size() || (!has_gpus && near > 0) || !check.findings.empty())
    return check.conclude(Status::ok, summary);
  check.conclude(Status::unknown, summary + (far.empty() ? ", but not every device's NUMA node is known"
                                                         : ", near some GPUs; it is not known which the job will use"));
}

}  // namespace railyard::doctor
