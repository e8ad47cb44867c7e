#include "bootstrap/cluster.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/text.hpp"

namespace railyard::bootstrap {
namespace {

// The range lies below Linux's ephemeral ports, and below torchrun's 29400 and 29500.
constexpr int kLowestPort = 20000;
constexpr int kPortRange = 9000;
constexpr int kPortChoices = 4;

constexpr std::size_t kShortestSecret = 16;

std::string_view text_of(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  const std::string_view text = found != environment.end() ? trim(found->second) : "";
  const bool quoted = text.size() > 1 && text.front() == text.back() && (text.front() == '"' || text.front() == '\'');
  return quoted ? trim(text.substr(1, text.size() - 2)) : text;
}

std::optional<int> number_of(const Environment& environment, std::string_view name) {
  return parse_number<int>(text_of(environment, name));
}

[[noreturn]] void refuse_variable(const Environment& environment, const char* name, const std::string& wanted) {
  const std::string_view value = text_of(environment, name);
  fail(ErrorKind::usage, "{} is {}, but must be {}; pass on all of the launcher's variables, or none to run alone",
       name, value.empty() ? "not set" : fmt::format("'{}'", value), wanted);
}

int number_within(const Environment& environment, const char* name, int least, int most) {
  const std::optional<int> number = number_of(environment, name);
  if (number < least || number > most) refuse_variable(environment, name, fmt::format("from {} to {}", least, most));
  return *number;
}

JoinInfo rank_and_size_from(const Environment& environment, const char* rank, const char* size) {
  JoinInfo info{.root_process = RootProcess::guessed,
                .size = number_within(environment, size, 1, kMostPes),
                .root_title = "PE 0"};
  info.rank = number_within(environment, rank, 0, info.size - 1);
  return info;
}

/// Fills in the secret, and the root's host and ports. `job` is a name that no other job with its PE 0 on the same
/// machine has. `host` is that machine, and `variable` is where the name came from, for error messages.
void locate_root(JoinInfo& info, const Environment& environment, const std::string& job, const char* variable,
                 const std::optional<std::string>& host) {
  const std::string_view secret = given_secret(environment);
  info.secret_is_public = secret.empty();
  info.secret = sign(sign({}, secret), job);
  const auto draws = vector_from_bytes<std::uint32_t>(to_bytes(sign({}, "ports of " + job)));
  for (int i = 0; i < kPortChoices; ++i) info.ports.push_back(kLowestPort + draws.at(i) % kPortRange);

  if (const std::optional<HostAndPort> given = given_root(environment)) {
    variable = "RAILYARD_ROOT";
    info.host = given->host;
    info.one_machine = false;
    if (given->port) info.ports = {*given->port};
  } else if (info.one_machine) {
    info.host = SocketAddress::loopback().host();
  } else if (host) {
    info.host = *host;
  } else {
    refuse_variable(environment, variable, "the name of PE 0's machine");
  }
  info.remedy = "check that PE 0 runs and calls init with the same RAILYARD_SECRET, or raise RAILYARD_TIMEOUT";
  if (info.one_machine) return;
  info.remedy +=
      fmt::format(". If it is not on {}, as {} says, set RAILYARD_ROOT; else check the firewall", info.host, variable);
}

bool all_are_local(const Environment& environment, const char* here, const char* in_all) {
  return number_of(environment, in_all) > 1 && number_of(environment, here) == number_of(environment, in_all);
}

}  // namespace

LauncherKind detect_launcher(const Environment& environment) {
  const auto has = [&](const char* name) { return !text_of(environment, name).empty(); };
  if (has("TORCHELASTIC_RUN_ID") && has("WORLD_SIZE")) return LauncherKind::torchrun;
  if (has("OMPI_COMM_WORLD_SIZE") || has("MPI_LOCALNRANKS")) return LauncherKind::mpi;
  // Batch scripts export WORLD_SIZE and MASTER_ADDR for all tasks, and leave the rank to srun.
  if (has("WORLD_SIZE") && has("RANK")) return LauncherKind::torchrun;
  // srun sets PMI's variables too, whether or not the program has an MPI that can use them.
  const std::optional<int> tasks = number_of(environment, "SLURM_STEP_NUM_TASKS");
  const bool pmi_differs = has("PMI_SIZE") && number_of(environment, "PMI_SIZE") != tasks;
  if (has("SLURM_STEP_NUM_TASKS") && !pmi_differs) return LauncherKind::srun;
  return has("PMI_SIZE") || has("PMIX_RANK") ? LauncherKind::mpi : LauncherKind::none;
}

std::vector<BootstrapKind> ways_to_join(const Environment& environment, std::optional<BootstrapKind> forced) {
  using enum BootstrapKind;
  const auto has = [&](const char* name) { return !text_of(environment, name).empty(); };
  const LauncherKind launcher = detect_launcher(environment);
  const bool under_run = join_info_from(environment).has_value();
  const bool offers_pmix = has("PMIX_RANK") && has("PMIX_NAMESPACE");
  if (!forced) {
    if (under_run) return {socket};
    if (launcher == LauncherKind::mpi) return offers_pmix ? std::vector{mpi, pmix} : std::vector{mpi};
    const bool has_peers = number_of(environment, "SLURM_STEP_NUM_TASKS") > 1;
    return launcher == LauncherKind::srun && has_peers && offers_pmix ? std::vector{pmix, socket} : std::vector{socket};
  }
  if (forced == socket) {
    if (under_run || launcher != LauncherKind::mpi || (has("RANK") && has("WORLD_SIZE"))) return {socket};
    fail(ErrorKind::usage,
         "RAILYARD_BOOTSTRAP is socket, but mpirun does not say where PE 0 is; unset it, or give each PE RANK, "
         "WORLD_SIZE, "
         "MASTER_ADDR and MASTER_PORT");
  }
  // Their PEs may have inherited the variables of an outer launcher, whose ranks are not theirs.
  if (under_run || (launcher == LauncherKind::torchrun && has("TORCHELASTIC_RUN_ID"))) {
    fail(ErrorKind::usage,
         "RAILYARD_BOOTSTRAP is {}, but {} offers only sockets; unset it, or start the job by mpirun or srun",
         forced == mpi ? "mpi" : "pmix", under_run ? "`railyard run`" : "torchrun");
  }
  if (forced == pmix && !offers_pmix) {
    fail(ErrorKind::usage,
         "RAILYARD_BOOTSTRAP is pmix, but no launcher has set PMIX_RANK and PMIX_NAMESPACE; unset it, or start the job "
         "by "
         "srun --mpi=pmix or Open MPI's mpirun");
  }
  return {*forced};
}

std::optional<HostAndPort> given_root(const Environment& environment) {
  const std::string_view root = text_of(environment, "RAILYARD_ROOT");
  if (root.empty()) return std::nullopt;
  if (auto given = parse_host_and_port(root)) return given;
  fail(ErrorKind::usage, "RAILYARD_ROOT is '{}', but must be as in node1, node1:5000 or [::1]:5000", root);
}

std::string_view given_secret(const Environment& environment) {
  const std::string_view secret = text_of(environment, "RAILYARD_SECRET");
  if (secret.empty() || secret.size() >= kShortestSecret) return secret;
  fail(ErrorKind::usage, "RAILYARD_SECRET has {} characters, but needs {}; take one from `openssl rand -hex 16`",
       secret.size(), kShortestSecret);
}

RankAndSize launched_as(const Environment& environment) {
  if (const std::optional<JoinInfo> info = join_info_from(environment)) return {info->rank, info->size};
  const auto read_pair = [&](const char* rank_name, const char* size_name) {
    const std::optional<int> rank = number_of(environment, rank_name);
    const std::optional<int> size = number_of(environment, size_name);
    return rank && size ? RankAndSize{*rank, *size} : RankAndSize{};
  };
  switch (detect_launcher(environment)) {
    case LauncherKind::torchrun: return read_pair("RANK", "WORLD_SIZE");
    case LauncherKind::mpi:
      return number_of(environment, "OMPI_COMM_WORLD_SIZE") ? read_pair("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")
                                                            : read_pair("PMI_RANK", "PMI_SIZE");
    case LauncherKind::srun: return read_pair("SLURM_PROCID", "SLURM_STEP_NUM_TASKS");
    case LauncherKind::none: break;
  }
  return {};
}

JoinInfo torchrun_join_info(const Environment& environment) {
  JoinInfo info = rank_and_size_from(environment, "RANK", "WORLD_SIZE");
  if (info.size == 1) return info;
  // The job's name leaves out the size, so that a PE with a wrong size still reaches the root and is told so. It also
  // leaves out MASTER_ADDR and the restart count, which differ between machines.
  const std::string job = fmt::format("torchrun {} {}", number_within(environment, "MASTER_PORT", 0, UINT16_MAX),
                                      text_of(environment, "TORCHELASTIC_RUN_ID"));
  const auto master = parse_host_and_port(text_of(environment, "MASTER_ADDR"));
  info.one_machine = all_are_local(environment, "LOCAL_WORLD_SIZE", "WORLD_SIZE");
  locate_root(info, environment, job, "MASTER_ADDR", master ? std::optional(master->host) : std::nullopt);
  // MASTER_ADDR is where the store is. Other launchers leave that to rank 0, but torchrun's c10d rendezvous may keep it
  // on any of the job's machines.
  if (!info.one_machine && !given_root(environment) && !text_of(environment, "TORCHELASTIC_RUN_ID").empty()) {
    info.host_may_lack_pe0 = true;
    info.first_on_machine = number_of(environment, "LOCAL_RANK") == 0;
    info.root_title = "the job's root";
    info.remedy = fmt::format(
        "check that the PEs on {}, which MASTER_ADDR names, call init with the same RAILYARD_SECRET, or raise "
        "RAILYARD_TIMEOUT. If it has none, set RAILYARD_ROOT to PE 0's machine; else check the firewall",
        info.host);
  }
  return info;
}

JoinInfo srun_join_info(const Environment& environment) {
  if (number_of(environment, "SLURM_STEP_NUM_TASKS") == 1) return {};
  JoinInfo info = rank_and_size_from(environment, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS");
  std::string job = fmt::format("srun {}", text_of(environment, "SLURM_CLUSTER_NAME"));
  for (const char* const name : {"SLURM_JOB_ID", "SLURM_STEP_ID"}) {
    if (text_of(environment, name).empty()) refuse_variable(environment, name, "a number");
    job += fmt::format(" {}", text_of(environment, name));
  }
  info.one_machine = number_of(environment, "SLURM_STEP_NUM_NODES") == 1;
  locate_root(info, environment, job, "SLURM_STEP_NODELIST", first_node(text_of(environment, "SLURM_STEP_NODELIST")));
  return info;
}

bool started_on_one_machine(const Environment& environment) {
  switch (detect_launcher(environment)) {
    case LauncherKind::torchrun: return all_are_local(environment, "LOCAL_WORLD_SIZE", "WORLD_SIZE");
    case LauncherKind::mpi:
      return all_are_local(environment, "OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_SIZE") ||
             all_are_local(environment, "MPI_LOCALNRANKS", "PMI_SIZE");
    case LauncherKind::srun:
      return number_of(environment, "SLURM_STEP_NUM_TASKS") > 1 && number_of(environment, "SLURM_STEP_NUM_NODES") == 1;
    case LauncherKind::none: break;
  }
  return false;
}

std::optional<std::string> first_node(std::string_view list) {
  std::string name;
  for (;;) {
    const std::size_t stop = std::min(list.find_first_of("[], "), list.size());
    name += list.substr(0, stop);
    list.remove_prefix(stop);
    if (!list.starts_with('[')) break;
    const std::size_t digits_end = list.find_first_not_of("0123456789", 1);
    if (digits_end == 1 || list.find(']') == std::string_view::npos) return std::nullopt;
    name += list.substr(1, digits_end - 1);
    list.remove_prefix(list.find(']') + 1);
  }
  return name.empty() || list.starts_with(']') ? std::nullopt : std::optional(name);
}

}  // namespace railyard::bootstrap
