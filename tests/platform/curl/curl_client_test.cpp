#include "platform/curl/curl_client.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <thread>

#include "base/text.h"
#include "support/support.h"

namespace gpumend {
namespace {

constexpr const char* says_ok = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
constexpr const char* hangs_up = "hangs up";
constexpr const char* stays_silent = "";

// A server on loopback that gives each request the next of its answers. It reads no request bodies.
class ScriptedServer {
 public:
  explicit ScriptedServer(std::vector<std::string> answers) : answers_(std::move(answers)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    if (listener_ < 0 || ::bind(listener_, generic, size) != 0 || ::listen(listener_, 8) != 0 ||
        ::getsockname(listener_, generic, &size) != 0)
      throw std::runtime_error("cannot listen");
    authority = fmt::format("127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::thread([this] { serve(); });
  }
  ~ScriptedServer() {
    ::shutdown(listener_, SHUT_RDWR);
    thread_.join();
    ::close(listener_);
  }

  // It must be destroyed before the server.
  [[nodiscard]] CurlClient client(HttpRoute route = {}) const {
    return must(CurlClient::create("http://" + authority, 30s, std::move(route)));
  }

  // The first line of each request, after the number of its connection.
  [[nodiscard]] std::vector<std::string> requests() const {
    const std::scoped_lock lock(mutex_);
    return requests_;
  }

  std::string authority;

 private:
  void serve() {
    for (int number = 1;; ++number) {
      const int connection = ::accept(listener_, nullptr, nullptr);
      if (connection < 0) return;
      while (answer_one(connection, number)) {
      }
      ::close(connection);
    }
  }

  bool answer_one(int connection, int number) {
    std::string header;
    for (char next = 0; !header.ends_with("\r\n\r\n"); header += next) {
      if (::read(connection, &next, 1) != 1) return false;
    }
    const std::scoped_lock lock(mutex_);
    const std::string answer = requests_.size() < answers_.size() ? answers_[requests_.size()] : hangs_up;
    requests_.push_back(fmt::format("{} {}", number, header.substr(0, header.find(" HTTP/"))));
    return answer != hangs_up && ::send(connection, answer.data(), answer.size(), MSG_NOSIGNAL) >= 0;
  }

  std::vector<std::string> answers_;
  int listener_ = ::socket(AF_INET, SOCK_STREAM, 0);
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
  std::thread thread_;
};

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment meanwhile
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    ::setenv(name, value.c_str(), 1);
  }
  ~ScopedVariable() { std::ignore = old_ ? ::setenv(name_, old_->c_str(), 1) : ::unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};
// NOLINTEND(concurrency-mt-unsafe)

TEST(CurlClient, KeepsItsConnectionUntilItIsToldToDisconnect) {
  const ScriptedServer server({says_ok, says_ok, says_ok});
  CurlClient client = server.client();
  EXPECT_EQ(must(client.send({.path = "/a"}, {})).body, "ok");
  must(client.send({"POST", "/b"}, {}));
  client.disconnect();
  must(client.send({"POST", "/reset"}, {}));
  EXPECT_THAT(server.requests(), ElementsAre("1 GET /a", "1 POST /b", "2 POST /reset"));
}

TEST(CurlClient, NeverRepeatsAWriteOnAConnectionThatDied) {
  const ScriptedServer server({says_ok, hangs_up, says_ok});
  CurlClient client = server.client();
  must(client.send({.path = "/a"}, {}));
  EXPECT_THAT(error_of(client.send({"POST", "/reset"}, {})), HasSubstr("it closed the connection"));
  EXPECT_TRUE(client.was_sent());
  must(client.send({.path = "/b"}, {}));
  EXPECT_THAT(server.requests(), ElementsAre("1 GET /a", "1 POST /reset", "3 GET /b"));
}

TEST(CurlClient, SendsNothingWithALineBreakInAHeader) {
  const ScriptedServer server({says_ok});
  CurlClient client = server.client();
  EXPECT_THAT(error_of(client.send({"POST", "/", {{"A", "b\r\nC: d"}}}, {})), HasSubstr("cannot be sent"));
  EXPECT_FALSE(client.was_sent());
}

TEST(CurlClient, SendsAPathAsItIsGiven) {
  const ScriptedServer server({says_ok});
  must(server.client().send({.path = "/a/../b?c=%2f"}, {}));
  EXPECT_THAT(server.requests(), ElementsAre("1 GET /a/../b?c=%2f"));
}

TEST(CurlClient, ReturnsARedirectWithoutFollowingIt) {
  const ScriptedServer server({"HTTP/1.1 307 Moved\r\nLocation: /elsewhere\r\nContent-Length: 0\r\n\r\n", says_ok});
  const HttpReply reply = must(server.client().send({.path = "/a"}, {}));
  EXPECT_EQ(reply.status, 307);
  EXPECT_EQ(reply.headers.at("location"), "/elsewhere");
}

TEST(CurlClient, IgnoresTheEnvironmentsProxies) {
  const ScriptedServer server({says_ok});
  const ScriptedServer proxy({"HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n"});
  const ScopedVariable use("http_proxy", "http://" + proxy.authority);
  {
    const ScopedVariable except("no_proxy", "nothing.invalid");
    EXPECT_EQ(must(server.client().send({.path = "/a"}, {})).body, "ok");
  }
  const ScopedVariable except("no_proxy", "*");
  CurlClient proxied = server.client({.proxy = proxy.authority});
  EXPECT_THAT(error_of(proxied.send({"POST", "/b"}, {})), HasSubstr("its proxy answered 403"));
  EXPECT_FALSE(proxied.was_sent());
  EXPECT_THAT(proxy.requests(), ElementsAre("1 CONNECT " + server.authority));
}

TEST(CurlClient, SaysThatItsProxyWantsAPassword) {
  const ScriptedServer server({says_ok});
  const ScriptedServer proxy({"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n"});
  EXPECT_THAT(error_of(server.client({.proxy = proxy.authority}).send({.path = "/a"}, {})),
              HasSubstr("it wants a user and password"));
}

TEST(CurlClient, GivesUpAtItsDeadline) {
  const ScriptedServer server({stays_silent});
  EXPECT_THAT(error_of(server.client().send({.path = "/a", .timeout = 50ms}, {})), HasSubstr("timed out"));
}

TEST(CurlClient, StreamsABodyUntilItsReaderHasHadEnoughOrItIsStopped) {
  const std::string endless = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n";
  const ScriptedServer server({endless, endless});
  CurlClient client = server.client();
  std::string seen;
  const auto reads_once = [&](std::string_view piece) {
    seen += piece;
    return false;
  };
  EXPECT_TRUE(must(client.stream({.path = "/a"}, reads_once, {})).ok());
  EXPECT_EQ(seen, "x");

  std::stop_source stop;
  EXPECT_FALSE(
      client.stream({.path = "/b", .timeout = 1h}, [&](auto) { return stop.request_stop(); }, stop.get_token()));
  EXPECT_TRUE(client.was_sent());
}

TEST(CurlClient, ReachesAServerWithoutSendingARequest) {
  const ScriptedServer server({says_ok});
  must(server.client().reach());
  must(server.client().send({.path = "/a"}, {}));
  EXPECT_THAT(server.requests(), ElementsAre("2 GET /a"));
}

}  // namespace
}  // namespace gpumend
