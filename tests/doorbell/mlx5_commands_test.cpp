// Our places for the fields of mlx5's commands, against Linux's mlx5_ifc.h. That header has a byte for each bit, and is
// not C++, so a C compiler checks them.

#include "transport/doorbell/mlx5_commands.hpp"

#include <fmt/format.h>
#include <glob.h>
#include <gmock/gmock.h>

#include "base/text.hpp"
#include "support/process.hpp"

namespace railyard::verbs::mlx5 {
namespace {

struct Place {
  Field ours;
  const char* command;
  const char* member;
};

#define CQC(name) \
  Place { cqc::name, "create_cq_in", "cq_context." #name }
#define QPC(name) \
  Place { qpc::name, "create_qp_in", "qpc." #name }
#define ADS(name) \
  Place { ads::name, "init2rtr_qp_in", "qpc.primary_address_path." #name }

// clang-format off
const std::vector<Place> kNamed{
    {header::opcode, "create_qp_in", "opcode"}, {header::syndrome, "create_qp_out", "syndrome"},
    {header::number, "create_qp_out", "qpn"}, {create_cq::cq_umem_valid, "create_cq_in", "cq_umem_valid"},
    {create_qp::wq_umem_valid, "create_qp_in", "wq_umem_valid"},
    CQC(dbr_umem_valid), CQC(cc), CQC(oi), CQC(log_cq_size), CQC(uar_page), CQC(dbr_addr),
    {cqc::c_eqn, "create_cq_in", "cq_context.c_eqn_or_apu_element"},
    {qpc::state, "query_qp_out", "qpc.state"}, QPC(st), QPC(pm_state), QPC(pd), QPC(mtu), QPC(log_msg_max),
    QPC(log_sq_size), QPC(uar_page), QPC(remote_qpn), QPC(log_sra_max), QPC(retry_count), QPC(rnr_retry),
    QPC(next_send_psn), QPC(cqn_snd), QPC(min_rnr_nak), QPC(next_rcv_psn), QPC(cqn_rcv), QPC(dbr_addr), QPC(rq_type),
    QPC(dbr_umem_valid),
    ADS(pkey_index), ADS(grh), ADS(rlid), ADS(ack_timeout), ADS(src_addr_index), ADS(hop_limit), ADS(tclass),
    ADS(flow_label), ADS(rgid_rip), ADS(dscp), ADS(udp_sport), ADS(eth_prio), ADS(sl), ADS(vhca_port_num)};

/// The kernel fills no user memory's number in, so it has only reserved room there. It splits the MAC address in two.
const std::vector<Place> kWithin{
    {create_cq::cq_umem_offset, "create_cq_in", "reserved_at_280"},
    {create_cq::cq_umem_id, "create_cq_in", "reserved_at_280"},
    {create_qp::wq_umem_offset, "create_qp_in", "reserved_at_800"},
    {create_qp::wq_umem_id, "create_qp_in", "reserved_at_800"},
    {cqc::dbr_umem_id, "create_cq_in", "cq_context.reserved_at_20"},
    {qpc::dbr_umem_id, "create_qp_in", "qpc.reserved_at_684"},
    {{ads::rmac.at, 16}, "init2rtr_qp_in", "qpc.primary_address_path.rmac_47_32"}};
// clang-format on

std::string claims() {
  std::string text = R"(#include <stddef.h>
    #include <linux/types.h>
    typedef unsigned char u8;
    #define DECLARE_FLEX_ARRAY __DECLARE_FLEX_ARRAY
    #define BIT(place) (1UL << (place))
    #define BIT_ULL BIT
    #include <mlx5_ifc.h>
    #define AT(command, member) offsetof(struct mlx5_ifc_##command##_bits, member)
    #define BITS(command, member) sizeof(((struct mlx5_ifc_##command##_bits*)0)->member)
    #define BYTES(command) (sizeof(struct mlx5_ifc_##command##_bits) / 8)
  )";
  const auto claim = [&](const std::string& what) { text += fmt::format("_Static_assert({0}, \"{0}\");\n", what); };
  const auto is_at = [&](const Place& place) {
    claim(fmt::format("AT({0}, {1}) == {2} && BITS({0}, {1}) == {3}", place.command, place.member, place.ours.at,
                      place.ours.bits));
  };
  for (const Place& place : kNamed) is_at(place);
  for (const auto& [ours, command, member] : kWithin) {
    claim(fmt::format("AT({0}, {1}) <= {2} && AT({0}, {1}) + BITS({0}, {1}) >= {3}", command, member, ours.at,
                      ours.at + ours.bits));
  }
  is_at({header::number, "create_cq_out", "cqn"});
  for (const char* command : {"rst2init_qp_in", "init2rtr_qp_in", "rtr2rts_qp_in"}) {
    is_at({header::number, command, "qpn"});
    is_at({qpc::pm_state, command, "qpc.pm_state"});
  }
  for (const char* command :
       {"create_cq_in", "create_qp_in", "rst2init_qp_in", "init2rtr_qp_in", "rtr2rts_qp_in", "query_qp_out"}) {
    claim(fmt::format("BYTES({}) == {}", command, kCommandBytes));
  }
  for (const char* command : {"create_cq_out", "create_qp_out", "rtr2rts_qp_out", "query_qp_in"}) {
    claim(fmt::format("BYTES({}) == {}", command, kHeaderBytes));
  }
  for (const auto& [name, value] :
       std::initializer_list<std::pair<const char*, unsigned>>{{"CMD_OP_CREATE_CQ", kCreateCq},
                                                               {"CMD_OP_CREATE_QP", kCreateQp},
                                                               {"CMD_OP_RST2INIT_QP", kResetToInit},
                                                               {"CMD_OP_INIT2RTR_QP", kInitToRtr},
                                                               {"CMD_OP_RTR2RTS_QP", kRtrToRts},
                                                               {"CMD_OP_QUERY_QP", kQueryQp},
                                                               {"QPC_PM_STATE_MIGRATED", qpc::kMigrated},
                                                               {"QPC_STATE_ERR", qpc::kError}}) {
    claim(fmt::format("MLX5_{} == {}", name, value));
  }
  return text;
}

TEST(Mlx5Commands, HaveTheKernelsLayouts) {
  glob_t found{};
  const bool has_header = glob("/usr/src/linux-headers-6.1.*/include/linux/mlx5", 0, nullptr, &found) == 0;
  const std::string folder = has_header ? found.gl_pathv[0] : "";
  globfree(&found);
  if (!has_header) GTEST_SKIP() << "the headers of Linux 6.1 are not installed";
  const test::ScratchFolder scratch;
  const test::Outcome outcome = test::run({"cc", "-fsyntax-only", "-I" + folder, scratch.write("claims.c", claims())});
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST(Mlx5Commands, NoFieldEscapesThatCheck) {
  const std::string header = test::contents_of(test::source_path("src/transport/doorbell/mlx5_commands.hpp"));
  const auto is_field = [](std::string_view line) { return line.starts_with("inline constexpr Field "); };
  EXPECT_EQ(std::ranges::count_if(split(header, "\n"), is_field), kNamed.size() + kWithin.size());
}

TEST(Mlx5Commands, FieldsAreBigEndianAndMayCrossBytes) {
  std::array<std::uint8_t, 3> bytes{};
  set(bytes, {6, 12}, 0xabc);
  EXPECT_THAT(bytes, testing::ElementsAre(0x02, 0xaf, 0x00));
  EXPECT_EQ(get(bytes, {6, 12}), 0xabcU);
}

}  // namespace
}  // namespace railyard::verbs::mlx5
