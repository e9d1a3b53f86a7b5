#include "controller/auth/authenticator.h"
#include "controller/auth/tokens.h"
#include "platform/file.h"
#include "platform/secret.h"
#include "support/support.h"

namespace gpumend {
namespace {

constexpr Time now(1000h);

TEST(Authenticator, ATokenIsGoodUntilItExpiresOrIsRevoked) {
  TokenBook book({}, "admin", now);
  book.add("ada", Role::operator_, now + 1h, "one", "");
  book.add("bo", Role::viewer, std::nullopt, "two", "");
  book.revoke(2, "left");
  Authenticator authenticator;
  authenticator.set_tokens(book.tokens());
  const auto find = [&](const std::string& shown, Time at) {
    return authenticator.identify(shown, at, Authenticator::Charge::nothing);
  };
  EXPECT_EQ(find("one", now + 1h - 1ms).caller.name, "ada");
  EXPECT_EQ(find("one", now + 1h).caller.role, Role::anyone);
  EXPECT_THAT(find("one", now + 1h).problem, HasSubstr("expired"));
  EXPECT_THAT(find("two", now).problem, HasSubstr("revoked"));
  EXPECT_EQ(find("", now).caller.role, Role::anyone);
  EXPECT_EQ(book.history().back().text, "Revoked the token bo: left");
}

TEST(Authenticator, ANodesNewCredentialEndsItsOldOne) {
  Authenticator authenticator;
  authenticator.set_credentials({{{node_named("n1"), "old"}}});
  authenticator.set_credential(node_named("n1"), "new");
  EXPECT_EQ(authenticator.identify("old", now, Authenticator::Charge::nothing).caller.role, Role::anyone);
  EXPECT_EQ(authenticator.identify("new", now, Authenticator::Charge::nothing).caller.name, "n1");
}

TEST(TokenFiles, AreWrittenOnceAndANewSecretInOneReplacesItsToken) {
  const TempFolder folder;
  TokenBook first({}, "gpumend", now);
  must(first.take_files(folder.path));
  const std::string old_secret = must(read_file(folder / "admin.token"));
  std::filesystem::remove(folder / "job.token");
  folder.write("admin.token", "a-new-secret-of-some-length\n");

  TokenBook second(first.tokens(), "gpumend", now);
  must(second.take_files(folder.path));
  EXPECT_FALSE(std::filesystem::exists(folder / "job.token"));
  EXPECT_NE(second.find("job"), nullptr);
  EXPECT_EQ(second.find("admin")->digest, digest("a-new-secret-of-some-length"));

  folder.write("admin.token", old_secret);
  TokenBook third(second.tokens(), "gpumend", now);
  must(third.take_files(folder.path));
  EXPECT_THAT(third.changed(), IsEmpty()) << "a revoked secret never comes back";

  folder.write("enrol.token", "a-new-secret-of-some-length");
  EXPECT_THAT(error_of(third.take_files(folder.path)), HasSubstr("must differ"));
}

}  // namespace
}  // namespace gpumend
