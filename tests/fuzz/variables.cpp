// An input is an environment, as lines of NAME=VALUE.

#include <bit>

#include "base/fallbacks.hpp"
#include "base/setting_help.hpp"
#include "base/text.hpp"
#include "bootstrap/cluster.hpp"
#include "bootstrap/socket/wire.hpp"
#include "fuzz/harness.hpp"

namespace railyard::fuzz {
namespace {

Environment environment_in(std::string_view input) {
  Environment environment;
  for (const std::string_view line : split(input, std::string_view("\n\0", 2))) {
    if (const auto equals = line.find('='); equals != std::string_view::npos) {
      environment.emplace(line.substr(0, equals), line.substr(equals + 1));
    }
  }
  return environment;
}

void check_settings(const Settings& settings) {
  require(settings.heap_size > 0, "the heap has a size");
  require(settings.timeout.count() > 0 && settings.timeout < std::chrono::nanoseconds::max() / 2,
          "a clock can count the timeout");
  require(std::has_single_bit(settings.queue_depth), "the queue's depth is a power of two");
  for (const PortPattern& pattern : settings.nics.excluded) {
    require(!pattern.matches("mlx5_0", 1) || !settings.nics.passes("mlx5_0", 1), "an excluded port stays out");
  }
  for (const NicMapping& mapping : settings.nic_map) require(!mapping.ports.empty(), "a mapped GPU has a port");
}

void check_join_info(const bootstrap::JoinInfo& info) {
  require(info.rank >= 0 && info.rank < info.size && info.size <= bootstrap::kMostPes, "the rank is in the job");
  require(info.size == 1 || (!info.host.empty() && !info.ports.empty()), "the root has an address");
}

void parse_variables(std::string_view input) {
  const Environment environment = environment_in(input);
  require(unknown_setting_warnings(environment).size() == unknown_settings(environment).size(),
          "each unknown name gets a warning");
  check_settings(parse_settings(environment));
  for (const Fallbacks& fallbacks :
       {rocshmem_fallbacks(environment), nvshmem_fallbacks(environment), openshmem_fallbacks(environment)}) {
    for (const auto& [setting, value, source] : fallbacks) check_settings(parse_settings({{setting, value}}));
  }
  using namespace bootstrap;
  if (const auto info = join_info_from(environment)) check_join_info(*info);
  if (detect_launcher(environment) == LauncherKind::torchrun) check_join_info(torchrun_join_info(environment));
  if (detect_launcher(environment) == LauncherKind::srun) check_join_info(srun_join_info(environment));
}

}  // namespace

Harness settings_harness() {
  std::string every_setting;
  for (const SettingSpec& spec : setting_specs()) {
    every_setting.append(spec.name).append("=").append(spec.default_value).append("\n");
  }
  return {"settings",
          parse_variables,
          {every_setting,
           // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): each seed has several lines
           "RAILYARD_NICS='mlx5_*,=mlx5_1:2;^mlx[45]_?'\nRAILYARD_NIC_MAP=0=mlx5_0,0000:22:00.0=mlx5_1+mlx5_2:1\n"
           "RAILYARD_HEAP_SIZE=1.5 GiB\nRAILYARD_TIMEOUT=2.5s\nRAILYARD_PKEY=0x8001\nRAILYARD_P2P_LEVEL=pxb\n"
           "RAILYARD_NET_GDR_LEVEL=03\nRAILYARD_MIN_P2P_NCHANNELS=2\nRAILYARD_MAX_P2P_NCHANNELS=8\nrailyard_tiemout=1",
           "ROCSHMEM_HEAP_SIZE=4096\nROCSHMEM_HCA_LIST=^mlx5_0\nROCSHMEM_DEBUG_LEVEL=info:noversion\n"
           "ROCSHMEM_BACKEND=ipc\nROCSHMEM_DISABLE_MIXED_IPC=1\nSHMEM_SYMMETRIC_SIZE=3.1m\nSMA_DEBUG=1",
           "RANK=3\nWORLD_SIZE=4\nLOCAL_WORLD_SIZE=2\nMASTER_ADDR=node1\nMASTER_PORT=29500\nTORCHELASTIC_RUN_ID=a\n"
           "RAILYARD_ROOT=[2001:db8::1]:5000\nRAILYARD_SECRET=0123456789abcdef",
           "SLURM_PROCID=3\nSLURM_STEP_NUM_TASKS=4\nSLURM_STEP_NUM_NODES=2\nSLURM_JOB_ID=12\nSLURM_STEP_ID=0\n"
           "SLURM_STEP_NODELIST=rack[1-2]-n[03,05],login\nPMI_SIZE=4",
           "RAILYARD_RUN_ADDRESS=127.0.0.1:5000\nRAILYARD_RUN_SECRET=00112233445566778899aabbccddeeff\n"
           "RAILYARD_RUN_RANK=1\nRAILYARD_RUN_SIZE=2\nRAILYARD_RUN_HOST_GROUP=0"}};
}

}  // namespace railyard::fuzz
