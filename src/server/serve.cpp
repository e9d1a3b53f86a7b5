#include "server/serve.h"

#include <csignal>

#include "platform/file.h"
#include "platform/log.h"
#include "platform/secret.h"
#include "platform/signals.h"
#include "server/api.h"
#include "server/background.h"
#include "server/console.h"
#include "server/submissions.h"

namespace gpumend {
namespace {

Result<std::map<std::string, Role>> load_tokens(const std::filesystem::path& folder) {
  std::map<std::string, Role> tokens;
  for (const Role role : {Role::admin, Role::operator_, Role::technician, Role::viewer, Role::enroller, Role::job}) {
    const std::string name = fmt::format("{}.token", role);
    const auto token = read_or_make_secret(folder / name);
    if (!token) return failure(token);
    if (!tokens.emplace(digest(*token), role).second)
      return fail("{} is the same as another token, and must differ", name);
  }
  return tokens;
}

// Takes each request to the thread that answers it.
struct Dispatch {
  Controller& controller;
  const Api& api;
  Background& background;

  void pass_on(Request request, HttpServer::Respond respond, std::shared_ptr<const Assessment> assessment) const {
    controller.post([*this, request = std::move(request), respond = std::move(respond),
                     assessment = std::move(assessment)](Controller& self) {
      return [*this, respond, answer = api.handle(self, request, assessment.get())](const Result<>& committed) {
        const auto* response = std::get_if<Response>(&answer);
        if (!committed && (response == nullptr || (response->status != 401 && response->status != 403)))
          return respond(error_response(503, "the controller cannot write to its store; its log says why"));
        if (response == nullptr) return background.finish(std::get<Later>(answer), respond);
        respond(*response);
      };
    });
  }

  void route(SubmissionReader& submissions, Request request, const HttpServer::Respond& respond) const {
    // The process lives, whatever its store does.
    if (request.method == "GET" && request.target == "/healthz") return respond(ok_response());
    if (auto file = console_file(request)) return respond(std::move(*file));
    if (!api.is_submission(request)) return pass_on(std::move(request), respond, nullptr);
    std::string body = std::exchange(request.body, {});
    const auto done = [*this, request, respond](std::shared_ptr<const Assessment> assessment) {
      pass_on(request, respond, std::move(assessment));
    };
    if (!submissions.read(std::move(body), done))
      respond(error_response(503, "too much evidence is waiting to be read; try again in a minute"));
  }
};

}  // namespace

Result<> check_config(const std::optional<std::filesystem::path>& config_file) {
  return Catalog::built_in()
      .and_then([&](const Catalog& catalog) { return load_config(config_file, catalog); })
      .map(discard);
}

Result<> serve(const std::optional<std::filesystem::path>& config_file) {
  const auto catalog = Catalog::built_in();
  if (!catalog) return failure(catalog);
  const auto config = load_config(config_file, *catalog);
  if (!config) return failure(config);
  const auto signals = catch_signals();
  if (!signals) return failure(signals);

  const auto claim = claim_folder(config->data);
  if (!claim) return failure(claim);
  const auto http = HttpServer::bind(config->address, config->port);
  if (!http) return failure(http);
  auto store = Store::open(config->store_file());
  if (!store) return failure(store);
  const auto tokens = load_tokens(config->data);
  if (!tokens) return failure(tokens);

  const Api api(*tokens);
  Background background;
  const auto controller =
      Controller::start(*catalog, *config, [&] { return load_config(config_file, *catalog); }, std::move(*store));
  if (!controller) return failure(controller);
  SubmissionReader submissions(*catalog);
  const Dispatch dispatch{**controller, api, background};
  (*http)->start([&](Request request,
                     const HttpServer::Respond& respond) { dispatch.route(submissions, std::move(request), respond); },
                 [&](const Request& head) { return api.is_submission(head) ? max_evidence_bytes : max_request_body; });
  log_info(fmt::format("serving the API and the console on {} in mode {}; tokens and data are in {}", (*http)->url(),
                       config->settings.policy.mode, config->data.string()));

  while (next_signal(*signals) == SIGHUP) {
    (*controller)->post([](Controller& self) {
      if (const auto reloaded = self.reload("SIGHUP"); !reloaded) log_error(reloaded.error().message);
      return Controller::AfterCommit();
    });
  }
  log_info("stopping; repairs under way go on at the next start");
  (*http)->stop();
  return {};
}

}  // namespace gpumend
