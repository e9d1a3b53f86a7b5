#include "agent/agent.h"

#include <malloc.h>
#include <unistd.h>

#include <array>

#include "agent/session.h"
#include "platform/beast/beast_client.h"
#include "platform/secret.h"
#include "platform/signals.h"

namespace gpumend {
namespace {

constexpr Duration request_timeout = 10s;

// Returns the host's name without its domain, as Slurm uses it.
std::string short_host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return std::string(split(name.data(), '.').front());
}

}  // namespace

Result<> run_agent(const AgentOptions& options) {
  const auto node = NodeName::parse(options.node.empty() ? short_host_name() : options.node);
  if (!node) return failure(node);
  auto viewed = view_node(options.root, options.config);
  if (!viewed) return failure(viewed);
  const auto view = std::make_shared<const NodeView>(std::move(*viewed));
  auto client =
      Controllers::create(make_beast_client, options.servers, options.ca_file, request_timeout, options.server_name);
  if (!client) return failure(client);
  const auto signals = catch_signals();
  if (!signals) return failure(signals);

  const std::filesystem::path folder = options.state.empty() ? default_state_folder(view->root) : options.state;
  auto state = load_state(folder, *node);
  if (!state) return failure(state);
  const auto credential_is_new = load_credential(folder, *state);
  if (!credential_is_new) return failure(credential_is_new);
  // An enrolled node has no more need of the token, and a site may have taken it away.
  if (const auto token = read_secret(options.token_file);
      !token && *credential_is_new && state->former_credential.empty())
    return failure(token);
  auto follower = Follower::open(view->catalog, view->root, state->cursor, state->enrolled_at.value_or(LogMark()));
  if (!follower) return failure(follower);
  const auto claim = claim_state_folder(folder);
  if (!claim) return failure(claim);

  // Otherwise each check's thread would keep a heap of its own.
  ::mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): no other thread runs yet
  Session session({view, folder, options.token_file, *credential_is_new}, std::move(*state), std::move(*follower),
                  ControllerClient(std::move(*client)));
  session.run(*signals);
  return {};
}

}  // namespace gpumend
