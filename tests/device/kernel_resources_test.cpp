// Reads the registers and spills of every kernel that we ship from the programs and code objects that hold them.

#include <gmock/gmock.h>

#include <cstring>
#include <nlohmann/json.hpp>
#include <regex>

#include "base/text.hpp"
#include "support/process.hpp"

namespace railyard::test {
namespace {

struct Kernel {
  std::string name;
  std::string architecture;
  unsigned registers = 0;
  unsigned register_file = 0;  ///< What one block's threads share.
  unsigned threads = 0;        ///< The most that it may be launched with.
  unsigned spills = 0;
  unsigned stack_bytes = 0;
};

/// Each AMD code object has an ELF note that describes its kernels in MessagePack.
std::vector<Kernel> amd_kernels_in(const std::string& file) {
  const std::string bytes = contents_of(file);
  const std::string note("\x20\0\0\0AMDGPU\0\0", 12);  // its type and owner, after its size
  std::vector<Kernel> kernels;
  for (std::size_t at = bytes.find(note); at != std::string::npos; at = bytes.find(note, at + 1)) {
    std::uint32_t size = 0;
    std::memcpy(&size, &bytes[at - sizeof size], sizeof size);
    const auto metadata = nlohmann::json::from_msgpack(bytes.substr(at + note.size(), size));
    const std::string target = metadata.at("amdhsa.target");
    for (const auto& kernel : metadata.at("amdhsa.kernels")) {
      kernels.push_back({.name = kernel.at(".name"),
                         .architecture = target.substr(target.find("gfx")),
                         .registers = kernel.at(".vgpr_count"),
                         .register_file = 4 * 512 * 64,
                         .threads = kernel.at(".max_flat_workgroup_size"),
                         .spills = kernel.value(".sgpr_spill_count", 0U) + kernel.value(".vgpr_spill_count", 0U),
                         .stack_bytes = kernel.at(".private_segment_fixed_size")});
    }
  }
  return kernels;
}

/// A spill goes to the stack. On sm_90 a kernel must fit the largest block; elsewhere, the largest that we launch.
std::vector<Kernel> nvidia_kernels_in(const std::string& file) {
  const Outcome outcome = run({RAILYARD_CUOBJDUMP, "--dump-resource-usage", file});
  EXPECT_EQ(outcome.status, 0) << outcome;
  const std::regex entry(R"(arch = (sm_\d+)|Function (\S+):\s+REG:(\d+) STACK:(\d+))");
  std::vector<Kernel> kernels;
  std::string architecture;
  for (std::sregex_iterator match(outcome.out.begin(), outcome.out.end(), entry), end; match != end; ++match) {
    if ((*match)[1].matched) {
      architecture = match->str(1);
    } else {
      kernels.push_back({.name = match->str(2),
                         .architecture = architecture,
                         .registers = static_cast<unsigned>(std::stoul(match->str(3))),
                         .register_file = 64 << 10,
                         .threads = architecture == "sm_90" ? 1024U : 512U,
                         .stack_bytes = static_cast<unsigned>(std::stoul(match->str(4)))});
    }
  }
  return kernels;
}

void expect_to_fit(const std::vector<Kernel>& kernels, const std::string& file) {
  EXPECT_FALSE(kernels.empty()) << file;
  for (const Kernel& kernel : kernels) {
    SCOPED_TRACE(kernel.name + " for " + kernel.architecture + " in " + file);
    EXPECT_LE(kernel.registers * kernel.threads, kernel.register_file) << kernel.registers << " registers";
    // The device tests must start, but they pile calls up and put from their stacks on purpose.
    if (kernel.name.find("on_pe") != std::string::npos) continue;
    EXPECT_EQ(kernel.spills, 0U);
    // The ping-pong example puts 16 bytes from its stack, which a compiler may pad.
    EXPECT_LE(kernel.stack_bytes, file.find("ping_pong") != std::string::npos ? 32U : 0U);
  }
}

/// The build lists them, one on each line.
std::vector<std::string> files_for(const std::string& vendor) {
  const std::string text = contents_of(build_path("tests/device/kernel-files-" + vendor));
  const auto lines = split(text, "\n");
  return {lines.begin(), lines.end()};
}

TEST(KernelResources, OnAmdEveryKernelFitsItsBlockAndNoneSpills) {
  const std::vector<std::string> files = files_for("hip");
  if (files.empty()) GTEST_SKIP() << "this build has no HIP";
  for (const std::string& file : files) expect_to_fit(amd_kernels_in(file), file);
}

TEST(KernelResources, OnNvidiaEveryKernelFitsItsBlockAndNoneSpills) {
  const std::vector<std::string> files = files_for("cuda");
  if (files.empty()) GTEST_SKIP() << "this build has no CUDA";
  if (!is_installed(RAILYARD_CUOBJDUMP)) GTEST_SKIP() << "cuobjdump is not installed; see scripts/gpu-toolchains";
  for (const std::string& file : files) expect_to_fit(nvidia_kernels_in(file), file);
}

}  // namespace
}  // namespace railyard::test
