#include "support/support.h"

namespace gpumend {
namespace {

const Signature& decoded(unsigned code, std::string_view body = "", CodeFamily family = CodeFamily::xid) {
  return *catalog().find(catalog().code(family, code).decoder->decode(body).signature);
}

bool takes_out(const Signature& signature) { return std::ranges::any_of(signature.ladder, takes_node_out); }

std::string nvlink5(std::string_view unit, std::uint32_t info, std::uint32_t status,
                    std::string_view word = "Nonfatal") {
  return fmt::format("{} {} XC0 i0 Link 07 (0x{:08x} 0x{:08x} 0x00000000)", unit, word, info, status);
}

std::string xid74(std::uint32_t r1, std::uint32_t r3 = 0, std::uint32_t r4 = 0, std::uint32_t r5 = 0) {
  return fmt::format("NVLink: fatal error detected on link 6({:#x}, 0x0, {:#x}, {:#x}, {:#x}, 0x0, 0x0)", r1, r3, r4,
                     r5);
}

TEST(Decoder, GivesAValueTheSameSignatureAsTheLineThatHoldsIt) {
  const Decoder& decoder = *catalog().code(CodeFamily::xid, 154).decoder;
  for (unsigned action = 0; action < 8; ++action) {
    const std::string body = fmt::format("GPU recovery action changed from 0x0 (None) to {:#x} (x)", action);
    EXPECT_EQ(decoder.decode("new", action), decoded(154, body).name) << action;
  }
  EXPECT_EQ(decoder.decode("another", 1), decoder.otherwise);
}

TEST(Catalog, ExplainsEveryXidUpTo176) {
  for (unsigned code = 1; code <= 176; ++code) EXPECT_NE(catalog().code(CodeFamily::xid, code).meaning, "") << code;
}

TEST(Catalog, TakesANodeOutForExactlyTheXidsThatNeedARepair) {
  std::vector<unsigned> found;
  for (unsigned code = 0; code < 300; ++code) {
    if (takes_out(decoded(code))) found.push_back(code);
  }
  EXPECT_EQ(found, (std::vector<unsigned>{46,  48,  54,  62,  63,  64,  74,  78,  79,  95,  109, 110,
                                          119, 120, 136, 140, 142, 143, 151, 155, 156, 158, 159}));
}

TEST(Catalog, SendsProgramsFaultsBackToThePrograms) {
  for (const unsigned code : {8U, 11U, 13U, 25U, 31U, 32U, 37U, 39U, 43U, 45U, 60U, 68U, 69U, 80U, 108U, 137U}) {
    EXPECT_EQ(decoded(code).verdict, Verdict::application) << code;
  }
}

TEST(Catalog, CallsAnUnknownCodeNeitherFatalNorHealthy) {
  EXPECT_EQ(decoded(999).verdict, Verdict::inconclusive);
  EXPECT_EQ(decoded(99999, "Data {0x0}", CodeFamily::sxid).verdict, Verdict::inconclusive);
}

TEST(Catalog, NeverOffersAResetForAGpuThatIsOffTheBus) { EXPECT_EQ(decoded(79).ladder.front(), Action::reboot); }

TEST(Catalog, ReadsTheResetFlagsOfXid94) {
  EXPECT_FALSE(takes_out(decoded(94, "Contained: SM (0x1). RST: No, D-RST: No")));
  EXPECT_TRUE(takes_out(decoded(94, "Contained: SM (0x1). RST: Yes, D-RST: No")));
  EXPECT_TRUE(takes_out(decoded(94, "Contained: FB (0x1). physAddr: 0x10 RST: No, D-RST: Yes")));
}

TEST(Catalog, ReadsTheNewValueOfXid154) {
  const auto change = [](int from, int to) {
    return decoded(154, fmt::format("GPU recovery action changed from {:#x} (a) to {:#x} (b)", from, to)).name;
  };
  EXPECT_EQ(change(2, 0), "gpu-recovered");
  EXPECT_EQ(change(0, 1), "gpu-reset-required");
  EXPECT_EQ(change(1, 2), "node-reboot-required");
  EXPECT_EQ(change(0, 3), "gpu-drain-p2p");
  EXPECT_EQ(change(0, 4), "gpu-reset-required");
  EXPECT_EQ(change(0, 9), "gpu-recovery-unknown");
}

TEST(Catalog, ReadsTheRegistersOfXid74) {
  EXPECT_EQ(decoded(74, xid74(1U << 16U)).name, "nvlink-fatal");
  EXPECT_EQ(decoded(74, xid74(1U | 1U << 23U)).name, "nvlink-harmless");
  EXPECT_EQ(decoded(74, xid74(1U | 1U << 8U)).name, "nvlink-fatal");
  EXPECT_EQ(decoded(74, xid74(1U << 4U)).name, "nvlink-parity");
  EXPECT_EQ(decoded(74, xid74(1U << 1U)).name, "nvlink-degraded");
  EXPECT_EQ(decoded(74, xid74(1U, 1U << 13U)).name, "nvlink-degraded");
  EXPECT_EQ(decoded(74, xid74(0, 0, 1U << 18U)).name, "nvlink-fabric-reset");
  EXPECT_EQ(decoded(74, xid74(0, 0, 0, 1U << 20U)).name, "nvlink-degraded");
  EXPECT_EQ(decoded(74, "NVLink: Failed to train link 3 to remote PCI:0000:07:00").name, "nvlink-training-failed");
}

TEST(Catalog, ReadsBothLayoutsOfNvlink5) {
  EXPECT_TRUE(takes_out(decoded(145, nvlink5("RLW_RXPIPE", 0x4c2, 0x2))));   // before R575, bit 10 set
  EXPECT_FALSE(takes_out(decoded(145, nvlink5("RLW_RXPIPE", 0x0c2, 0x2))));  // bit 7 is part of the key there
  EXPECT_TRUE(takes_out(decoded(145, nvlink5("RLW_RXPIPE", 0x086, 0x2))));   // from R575, bit 7 set
  EXPECT_FALSE(takes_out(decoded(145, nvlink5("RLW_RXPIPE", 0x406, 0x2))));
  EXPECT_EQ(decoded(149, nvlink5("NETIR_LINK_EVT", 0x004505c6, 0)).name, "nvlink-down");
  EXPECT_EQ(decoded(149, nvlink5("NETIR_LINK_DOWN", 0x02100011, 0)).name, "nvlink-peer-down");
  EXPECT_FALSE(takes_out(decoded(149, nvlink5("NETIR_LINK_DOWN", 0x02800011, 0, "Fatal"))));
}

TEST(Catalog, JudgesNvlink5ByStatusAndNotByNumber) {
  EXPECT_TRUE(takes_out(decoded(144, nvlink5("SAW_MVB", 0x21, 0x10))));
  EXPECT_FALSE(takes_out(decoded(144, nvlink5("SAW_MVB", 0x21, 0x4))));
  EXPECT_TRUE(takes_out(decoded(145, nvlink5("RLW_REMAP", 0x82, 0x40))));
  EXPECT_FALSE(takes_out(decoded(145, nvlink5("RLW_REMAP", 0x82, 0x4, "Fatal"))));
  EXPECT_TRUE(takes_out(decoded(146, nvlink5("TLW_RX_PIPE0", 0x0a, 0x4))));
  EXPECT_FALSE(takes_out(decoded(147, nvlink5("TREX", 0x184, 0x1))));
  EXPECT_FALSE(takes_out(decoded(148, nvlink5("NVLPW", 0x0f, 0x80000000))));
  EXPECT_FALSE(takes_out(decoded(149, nvlink5("NETIR_MFDE_EVENT", 0x246, 0x3))));
  EXPECT_TRUE(takes_out(decoded(149, nvlink5("NETIR_MFDE_EVENT", 0x246, 0x7))));
  EXPECT_TRUE(takes_out(decoded(150, "MSE Degraded Fatal XC0 i0 Link -1 (0x00000000 0xffffffff)")));
  EXPECT_TRUE(takes_out(decoded(147, nvlink5("NEW_UNIT", 0x1, 0x40, "Fatal"))));
}

TEST(Catalog, TrustsTheLineForAnSxidThatItLacks) {
  EXPECT_EQ(decoded(12345, "Fatal, Link 1 x", CodeFamily::sxid).verdict, Verdict::faulty);
  EXPECT_FALSE(takes_out(decoded(12345, "Non-fatal, Link 1 x", CodeFamily::sxid)));
  EXPECT_EQ(decoded(23009, "", CodeFamily::sxid).ladder.front(), Action::reboot);
}

TEST(Catalog, RefusesEntriesThatWouldBreakASafetyRule) {
  const auto parse = [](std::string_view entry) {
    const TextFile file{"site.yaml", fmt::format("signatures:\n  a: {{title: t, explanation: e, {}}}\n", entry)};
    return error_of(Catalog::parse({&file, 1}));
  };
  EXPECT_THAT(parse("verdict: faulty, ladder: [reboot]"), HasSubstr("site.yaml:2: signatures.a.ladder: a ladder"));
  EXPECT_THAT(parse("verdict: application, ladder: [reboot, ticket]"), HasSubstr("only a degraded or faulty"));
  EXPECT_THAT(parse("verdict: faulty, ladder: [reboot, reboot, ticket]"), HasSubstr("lightest to the heaviest"));
  EXPECT_THAT(parse("verdict: faulty"), HasSubstr("needs a ladder"));
}

}  // namespace
}  // namespace gpumend
