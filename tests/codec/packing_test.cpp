#include "codec/packing.h"

#include <rapidcheck.h>

#include "support/support.h"

namespace gpumend {
namespace {

struct Sample {
  std::uint64_t count = 0;
  std::vector<std::string> texts;
  std::optional<double> share;

  bool operator==(const Sample&) const = default;
};
template <class Visitor>
void fields(Visitor& field, Sample& value) {
  field("count", value.count);
  field("texts", value.texts);
  field("share", value.share);
}

TEST(Packing, TheBytesAreThoseThatAreStored) {
  EXPECT_EQ(codec::pack(Sample{300, {"ab", "ab"}, 0.05}), std::string("\x07\xac\x02\x02\x00\x02"
                                                                      "ab\x01\x64",
                                                                      10));
}

TEST(Packing, AnyValueComesBackAndNoPartOfItsBytesIsTakenForIt) {
  EXPECT_TRUE(rc::check([](std::uint64_t count, const std::vector<std::string>& texts, double share) {
    const Sample sample{count, texts, share};
    const std::string bytes = codec::pack(sample);
    RC_ASSERT(must(codec::unpack<Sample>(bytes)) == sample);
    RC_ASSERT(!codec::unpack<Sample>(bytes.substr(0, *rc::gen::inRange<std::size_t>(0, bytes.size()))));
  }));
}

}  // namespace
}  // namespace gpumend
