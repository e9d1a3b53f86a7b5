// Plays many agents over TLS connections that it keeps, for bench/scale.py.
//
// usage: bench-load PORT CONNECTIONS
// Each line of its input is one run: PATH TOKEN COUNT STEP NODES SECONDS BODY_FILE EVERY OTHER_FILE. It sends COUNT
// requests, spread evenly over SECONDS, as the nodes 0, STEP, 2 STEP and so on, modulo NODES. Every EVERY-th has the
// other body. {n} in a token or a body stands for the node's number, and {round} for how often it has come up. A body
// of "-" makes a GET. It answers each line with one of JSON.

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <deque>
#include <iostream>
#include <memory>

#include "base/text.h"
#include "platform/clock.h"
#include "platform/file.h"

namespace gpumend {
namespace {

struct Run {
  std::string path;
  std::string token;
  std::uint64_t count = 0;
  std::uint64_t step = 1;
  std::uint64_t nodes = 1;
  double seconds = 0;
  std::string body;
  std::uint64_t every = 0;
  std::string other;
};

void require(bool sound, const std::string& what) {
  if (!sound) throw std::runtime_error(what);
}

std::string replaced(std::string_view text, std::string_view mark, const std::string& value) {
  std::string out;
  for (auto at = text.find(mark); at != std::string_view::npos; at = text.find(mark)) {
    out.append(text.substr(0, at)).append(value);
    text.remove_prefix(at + mark.size());
  }
  return out.append(text);
}

std::string request_of(const Run& run, std::uint64_t index) {
  const std::string node = fmt::format("{:06}", index * run.step % run.nodes);
  const std::uint64_t round = index * run.step / run.nodes;
  const bool other = run.every > 0 && (index + round) % run.every == 0;
  const std::string body =
      replaced(replaced(other ? run.other : run.body, "{n}", node), "{round}", std::to_string(round));
  return fmt::format(
      "{} {} HTTP/1.1\r\nHost: 127.0.0.1\r\nUser-Agent: gpumend\r\nContent-Type: application/json\r\n"
      "Authorization: Bearer {}\r\nContent-Length: {}\r\n\r\n{}",
      body.empty() ? "GET" : "POST", run.path, replaced(run.token, "{n}", node), body.size(), body);
}

class Agents {
 public:
  Agents(std::uint16_t port, std::uint32_t count) {
    SSL_CTX_set_mode(context_.get(), SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set1_groups_list(context_.get(), "X25519");  // OpenSSL's default, whatever this machine prefers
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    for (std::uint32_t id = 0; id < count; ++id) {
      Line& line = lines_.emplace_back();
      const int fd = line.socket.get();
      const int on = 1;
      ::setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      require(::connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0, last_error());
      line.tls.reset(::SSL_new(context_.get()));
      require(::SSL_set_fd(line.tls.get(), fd) == 1 && ::SSL_connect(line.tls.get()) == 1, "the handshake failed");
      epoll_event wish{EPOLLIN, {.u32 = id}};
      ::epoll_ctl(poller_.get(), EPOLL_CTL_ADD, fd, &wish);
      // The controller drops a connection that says nothing.
      send(line, "GET /healthz HTTP/1.1\r\n\r\n");
      std::ignore = receive(line);
      idle_.push_back(id);
    }
  }

  // A request's time counts from when it was due, so a stall shows in every one that it delays.
  std::string perform(const Run& run) {
    const Instant start = steady_clock();
    const auto due = [&](std::uint64_t index) {
      const std::chrono::duration<double> after(run.seconds * static_cast<double>(index) /
                                                static_cast<double>(run.count));
      return start + std::chrono::floor<Instant::duration>(after);
    };
    std::vector<double> took;
    std::array<epoll_event, 256> ready{};
    for (std::uint64_t sent = 0; took.size() < run.count;) {
      for (; sent < run.count && !idle_.empty() && due(sent) <= steady_clock(); idle_.pop_front()) {
        lines_[idle_.front()].due = due(sent);
        send(lines_[idle_.front()], request_of(run, sent++));
      }
      const bool paced = sent < run.count && !idle_.empty();
      const int count =
          ::epoll_wait(poller_.get(), ready.data(), ready.size(), paced ? milliseconds_until(due(sent), 1s) : 120'000);
      require(count > 0 || paced, "no answer came");
      for (const epoll_event& each : std::span(ready).first(static_cast<std::size_t>(std::max(count, 0)))) {
        const std::uint32_t id = each.data.u32;
        const std::string answer = receive(lines_[id]);
        require(answer.starts_with("HTTP/1.1 200"), answer);
        took.push_back(std::chrono::duration<double>(steady_clock() - lines_[id].due).count());
        idle_.push_back(id);
      }
    }
    std::ranges::sort(took);
    return fmt::format(R"({{"p50": {}, "p99": {}, "most": {}}})", took[took.size() / 2], took[took.size() * 99 / 100],
                       took.back());
  }

 private:
  struct Line {
    Descriptor socket{::socket(AF_INET, SOCK_STREAM, 0)};
    std::unique_ptr<SSL, decltype(&SSL_free)> tls{nullptr, ::SSL_free};
    Instant due;
  };

  static void send(const Line& line, const std::string& text) {
    require(::SSL_write(line.tls.get(), text.data(), static_cast<int>(text.size())) > 0, "a connection broke");
  }

  static std::string receive(const Line& line) {
    std::string text;
    std::array<char, 16384> buffer;
    while (!text.ends_with("}\n")) {
      const int size = ::SSL_read(line.tls.get(), buffer.data(), buffer.size());
      require(size > 0, "a connection was closed");
      text.append(buffer.data(), static_cast<std::size_t>(size));
    }
    return text;
  }

  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context_{::SSL_CTX_new(::TLS_client_method()), ::SSL_CTX_free};
  Descriptor poller_{::epoll_create1(0)};
  std::vector<Line> lines_;
  std::deque<std::uint32_t> idle_;
};

}  // namespace
}  // namespace gpumend

int main(int argc, char** argv) try {
  using namespace gpumend;
  const std::span words(argv, static_cast<std::size_t>(argc));
  require(argc == 3, "usage: bench-load PORT CONNECTIONS");
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  Agents agents(to_number<std::uint16_t>(words[1]).value_or(0), to_number<std::uint32_t>(words[2]).value_or(1));
  std::cout << "{}\n" << std::flush;
  for (Run run; std::cin >> run.path >> run.token >> run.count >> run.step >> run.nodes >> run.seconds >> run.body >>
                run.every >> run.other;) {
    for (std::string* each : {&run.body, &run.other}) *each = *each == "-" ? "" : read_file(*each).value();
    std::cout << agents.perform(run) << '\n' << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
