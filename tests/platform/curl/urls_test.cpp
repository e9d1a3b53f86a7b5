#include "platform/curl/urls.h"

#include "support/support.h"

namespace gpumend {
namespace {

Result<std::string> followed(std::string_view link) { return path_on_origin("https://bmc", "/a/b", link); }

TEST(Urls, ALinkMayBeRelativeOrWhole) {
  EXPECT_EQ(must(followed("c?$skip=20")), "/a/c?$skip=20");
  EXPECT_EQ(must(followed("/c/")), "/c/");
  EXPECT_EQ(must(followed("HTTPS://BMC:443/c#part")), "/c");
  EXPECT_EQ(must(path_on_origin("https://[fd00::1]:8443", "/", "https://[fd00::1]:8443/c")), "/c");
}

TEST(Urls, ALinkThatLeavesTheOriginIsRefusedWithoutItsPath) {
  EXPECT_EQ(error_of(followed("http://bmc/secret")), "to another server, http://bmc:80");
  EXPECT_EQ(error_of(followed("https://bmc:8443/secret")), "to another server, https://bmc:8443");
  EXPECT_EQ(error_of(followed("//other/secret")), "to another server, https://other:443");
  EXPECT_EQ(error_of(followed("https://bmc@other/secret")), "to another server, https://other:443");
  EXPECT_EQ(error_of(followed("")), "nowhere");
}

TEST(Urls, AProxyMayHaveALogin) {
  const ProxyAddress proxy = must(parse_proxy("http://ops:p%40ss@proxy:3128/"));
  EXPECT_EQ(proxy.host_and_port, "proxy:3128");
  EXPECT_EQ(proxy.login, "ops:p%40ss");
  EXPECT_EQ(must(parse_proxy("proxy")).host_and_port, "proxy:80");
  EXPECT_EQ(must(parse_proxy("proxy:3128")).login, "");
  EXPECT_THAT(error_of(parse_proxy("socks5://ops:hidden@proxy")), testing::Not(HasSubstr("hidden")));
}

}  // namespace
}  // namespace gpumend
