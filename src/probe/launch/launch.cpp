#include "probe/launch/launch.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <optional>
#include <system_error>

#include "probe/launch/pmi.h"
#include "probe/launch/sockets.h"
#include "probe/result.h"

namespace gpumend::probe {
namespace {

// Past this many callers that have not shown the secret, the one that has waited longest is dropped.
constexpr std::size_t most_strangers = 64;
constexpr int pmi_descriptor = 3;

std::chrono::steady_clock::time_point deadline_of(const LaunchOptions& options) {
  return std::chrono::steady_clock::now() +
         std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(options.timeout));
}

// What a rank's connection starts with. After that it carries PMI.
std::string greeting(const LaunchOptions& options, std::size_t rank) {
  return options.secret + " " + std::to_string(rank);
}

// Compares in constant time, so that the timing does not reveal the secret.
bool same_greeting(std::string_view given, std::string_view expected) {
  unsigned difference = given.size() == expected.size() ? 0 : 1;
  for (std::size_t i = 0; i < std::min(given.size(), expected.size()); ++i)
    difference |= static_cast<unsigned>(given[i] != expected[i]);
  return difference == 0;
}

// This node's ranks. The destructor kills any that still runs.
class LocalRanks {
 public:
  LocalRanks() = default;
  LocalRanks(const LocalRanks&) = delete;
  LocalRanks& operator=(const LocalRanks&) = delete;
  ~LocalRanks() {
    for (const pid_t pid : pids_) ::kill(pid, SIGKILL);
  }

  void start(const LaunchOptions& options, const Socket& to_leader) {
    const std::size_t local = pids_.size();
    std::vector<std::string> own{"PMI_FD=" + std::to_string(pmi_descriptor),
                                 "PMI_RANK=" + std::to_string((options.index * options.ranks_per_node) + local),
                                 "PMI_SIZE=" + std::to_string(options.nodes * options.ranks_per_node),
                                 "MPI_LOCALRANKID=" + std::to_string(local),
                                 "MPI_LOCALNRANKS=" + std::to_string(options.ranks_per_node)};
    std::vector<char*> environment;
    environment.reserve(own.size());
    for (std::string& each : own) environment.push_back(each.data());
    for (char** each = environ; *each != nullptr; ++each) {
      if (!std::string_view(*each).starts_with("GPUMEND_SECRET=")) environment.push_back(*each);
    }
    environment.push_back(nullptr);
    std::vector<char*> arguments = options.command;
    arguments.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, to_leader.get(), pmi_descriptor);
    pid_t pid = 0;
    const int error =
        posix_spawnp(&pid, options.command.front(), &actions, nullptr, arguments.data(), environment.data());
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0)
      throw std::system_error(error, std::generic_category(), "cannot run " + plain(options.command.front()));
    pids_.push_back(pid);
  }

  // A rank that fails may have left the others waiting for ever, but only the leader can tell.
  int wait() {
    int worst = 0;
    for (; !pids_.empty(); pids_.pop_back()) {
      int status = 0;
      ::waitpid(pids_.back(), &status, 0);
      worst = std::max(worst, WIFEXITED(status) ? WEXITSTATUS(status) : 3);
    }
    return worst;
  }

 private:
  std::vector<pid_t> pids_;
};

struct RankLine {
  Socket socket;
  std::string unread;

  // Returns false if the other end has closed, or sends more than any line holds.
  bool receive() { return socket.receive(unread) && unread.size() <= 2 * PmiServer::longest_line; }

  std::optional<std::string> next() {
    const std::size_t end = unread.find('\n');
    if (end == std::string::npos) return std::nullopt;
    std::string line = unread.substr(0, end);
    unread.erase(0, end + 1);
    return line;
  }
};

// Fills in the lines of the other nodes' ranks. The port is open only until all have come.
void admit_ranks(const LaunchOptions& options, std::vector<RankLine>& ranks) {
  const auto deadline = deadline_of(options);
  const Socket listener = listen_at(options.address, options.port);
  std::deque<RankLine> strangers;
  for (std::size_t missing = ranks.size() - options.ranks_per_node; missing > 0;) {
    if (std::chrono::steady_clock::now() >= deadline)
      throw std::runtime_error("the other nodes' ranks did not join in time");
    std::vector<pollfd> watched{{listener.get(), POLLIN, 0}};
    for (const RankLine& each : strangers) watched.push_back({each.socket.get(), POLLIN, 0});
    ::poll(watched.data(), watched.size(), 1000);
    if (Socket caller(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)); caller)
      strangers.push_back({std::move(caller), ""});
    for (RankLine& stranger : strangers) {
      const bool open = stranger.receive();
      const auto said = stranger.next();
      if (open && !said) continue;
      RankLine caller = std::exchange(stranger, {});
      for (std::size_t rank = options.ranks_per_node; said && rank < ranks.size(); ++rank) {
        if (ranks[rank].socket || !same_greeting(*said, greeting(options, rank))) continue;
        ranks[rank] = std::exchange(caller, {});
        --missing;
      }
    }
    std::erase_if(strangers, [](const RankLine& each) { return !each.socket; });
    if (strangers.size() > most_strangers) strangers.pop_front();
  }
}

// Serves until every rank has finished. It needs no timeout, since the ranks and the Job have their own.
void serve_ranks(const LaunchOptions& options, std::vector<RankLine>& ranks) {
  PmiServer server(options.nodes, options.ranks_per_node);
  for (;;) {
    std::vector<pollfd> watched;
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      if (server.has_finished(rank)) continue;
      const bool open = ranks[rank].receive();
      while (const auto line = ranks[rank].next()) {
        for (const PmiServer::Reply& reply : server.take(rank, *line)) {
          if (!ranks[reply.rank].socket.send(reply.line))
            throw std::runtime_error("rank " + std::to_string(reply.rank) + " no longer listens");
        }
      }
      if (server.has_finished(rank)) continue;
      if (!open) throw std::runtime_error("rank " + std::to_string(rank) + " ended before it had finished");
      watched.push_back({ranks[rank].socket.get(), POLLIN, 0});
    }
    if (watched.empty()) return;
    ::poll(watched.data(), watched.size(), -1);
  }
}

}  // namespace

int launch(const LaunchOptions& options) {
  LocalRanks local;
  if (options.index > 0) {
    const auto deadline = deadline_of(options);
    for (std::size_t i = 0; i < options.ranks_per_node; ++i) {
      const Socket line = connect_to(options.address, options.port, deadline);
      if (!line.send(greeting(options, (options.index * options.ranks_per_node) + i) + "\n"))
        throw std::runtime_error("the first node closed the connection");
      local.start(options, line);
    }
    return local.wait();
  }
  std::vector<RankLine> ranks(options.nodes * options.ranks_per_node);
  admit_ranks(options, ranks);
  for (std::size_t rank = 0; rank < options.ranks_per_node; ++rank) {
    auto [ours, theirs] = socket_pair();
    local.start(options, theirs);
    ranks[rank].socket = std::move(ours);
  }
  serve_ranks(options, ranks);
  return local.wait();
}

}  // namespace gpumend::probe
