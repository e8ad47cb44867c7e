#include "topology/discover/open_fault.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>

#include "base/file_descriptor.hpp"
#include "topology/discover/live_nics.hpp"
#include "topology/model/normalise.hpp"

namespace railyard {

OpenFault why_unopened(const std::string& nic, const std::filesystem::path& root) {
  if (!has_verbs()) return OpenFault::built_without_verbs;
  const Sysfs sysfs(root / "sys");
  const std::filesystem::path folder = "class/infiniband_verbs";
  for (const std::string& file : sysfs.names_in(folder)) {
    if (sysfs.text(folder / file / "ibdev") != nic) continue;
    // Only opening it shows what a container's device rules forbid.
    const FileDescriptor device(open((root / "dev/infiniband" / file).c_str(), O_RDWR | O_CLOEXEC));
    if (device) return OpenFault::no_provider;
    return errno == EACCES || errno == EPERM ? OpenFault::no_access : OpenFault::no_device_file;
  }
  return OpenFault::no_verbs_module;
}

OpenFaultText describe(OpenFault fault) {
  constexpr auto kTexts = std::to_array<OpenFaultText>({
      {"the kernel offers no verbs device for it", "run `sudo modprobe ib_uverbs`"},
      {"its file under /dev/infiniband is missing",
       "start the container with `--device /dev/infiniband`; on a host, run `sudo udevadm trigger`"},
      {"this process may not open its file under /dev/infiniband",
       "run `sudo chmod a+rw /dev/infiniband/uverbs*`, or start the container with `--device /dev/infiniband`"},
      {"libibverbs has no provider that matches its driver",
       "run `sudo apt install ibverbs-providers`, or install the vendor's provider of the same release as the host's "
       "driver"},
      {"this build of Railyard lacks verbs", "run `sudo apt install libibverbs-dev`, and build Railyard again"},
  });
  return kTexts.at(static_cast<std::size_t>(fault));
}

void warn_of_unopened(Machine& machine, const std::string& nic) {
  const auto [cause, remedy] = describe(why_unopened(nic, "/"));
  warn(machine, fmt::format("cannot open {}: {}; {}", nic, cause, remedy));
}

}  // namespace railyard
