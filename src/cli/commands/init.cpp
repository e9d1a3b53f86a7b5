// `gpumend init`, which sets up the controller's host.

#include <netdb.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "base/text.h"
#include "cli/account.h"
#include "cli/commands/commands.h"
#include "codec/codec.h"
#include "codec/slurm/settings.h"
#include "controller/http/self_signed.h"
#include "drivers/slurm/slurm.h"
#include "platform/clock.h"
#include "platform/file.h"
#include "platform/secret.h"
#include "terminal/terminal.h"

namespace gpumend {
namespace {

struct InitOptions {
  std::string user;                // whom the service runs as; empty to find out
  std::vector<std::string> names;  // for the certificate, before this host's own
  std::filesystem::path root = "/";
  bool json = false;
};

// The SHA-256 of deploy/etc/gpumend.yaml, as the package installs it.
constexpr std::string_view packaged_config_digest = "671142d5a7b55e3f3172307affcb1af9f26e7f59abcb4eff0fee47f7d4e42573";
constexpr std::string_view packaged_user = "gpumend";

constexpr std::chrono::days certificate_life{825};  // Apple's systems refuse a server's certificate that lasts longer
constexpr std::chrono::days clock_allowance{1};     // for nodes whose clocks are behind

// Whatever is there, even a link that leads nowhere.
bool is_taken(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
}

// The full name first, as `hostname -f` has it.
std::vector<std::string> names_of_this_host() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  std::vector<std::string> names{name.data(), "localhost"};
  addrinfo wanted{};
  wanted.ai_flags = AI_CANONNAME;
  if (addrinfo* found = nullptr; ::getaddrinfo(name.data(), nullptr, &wanted, &found) == 0) {
    if (found->ai_canonname != nullptr) names.insert(names.begin(), found->ai_canonname);
    ::freeaddrinfo(found);
  }
  return names;
}

// The User= that the unit's drop-ins in `folder` come to; empty if they have none.
std::string user_in_drop_ins(const std::filesystem::path& folder) {
  std::error_code ignored;
  const std::set<std::filesystem::path> files(std::filesystem::directory_iterator(folder, ignored), {});
  std::string user;
  for (const std::filesystem::path& file : files) {
    const std::string text = file.extension() == ".conf" ? read_file(file).value_or("") : "";
    for (const std::string_view line : split(text, '\n')) {
      const auto equals = line.find('=');
      if (equals != std::string_view::npos && trim(line.substr(0, equals)) == "User")
        user = trim(line.substr(equals + 1));
    }
  }
  return user;
}

Result<std::string> ask_for_slurm_user() {
  const auto answer = Slurm({.timeout = 30s}).config({}).map([](const std::string& config) {
    return slurm_setting(config, "SlurmUser");  // such as "slurm(64030)"
  });
  if (answer && !answer->empty()) return answer->substr(0, answer->find('('));
  return fail("Slurm did not say who its SlurmUser is ({}). Start Slurm, or name that user with --user",
              answer ? "scontrol does not list it" : answer.error().message);
}

std::string first_config(bool with_slurm) {
  const std::string_view prefix = with_slurm ? "" : "# ";
  return fmt::format(
      R"(# /usr/share/doc/gpumend/docs/configuration.md has every key. After a change, run `gpumend reload`.
data: /var/lib/gpumend
listen: "[::]:7740"
tls: {{certificate: tls.crt, key: tls.key}}

{0}scheduler: {{kind: slurm}}
{0}actions:
{0}  reboot: {{via: slurm}}

policy:
  # observe touches nothing. The next steps are approve, earned and automatic.
  mode: observe
)",
      prefix);
}

// What `init` will write, and what it found already there.
class FirstSetup {
 public:
  explicit FirstSetup(const InitOptions& options)
      : options_(options),
        config_(options.root / "etc/gpumend/gpumend.yaml"),
        tls_{options.root / "etc/gpumend/tls.crt", options.root / "etc/gpumend/tls.key"},
        drop_ins_(options.root / "etc/systemd/system/gpumend.service.d"),
        data_(options.root / "var/lib/gpumend"),
        has_run_before_(is_taken(data_ / "lock")),
        with_slurm_(find_program("scontrol").has_value()),
        names_(options.names) {
    for (const std::string& name : names_of_this_host()) {
      if (std::ranges::find(names_, name) == names_.end()) names_.push_back(name);
    }
  }

  // Changes nothing.
  [[nodiscard]] Result<> plan() {
    return plan_config().and_then([this] { return plan_user(); }).and_then([this] {
      return is_taken(tls_.certificate) || is_taken(tls_.key) ? check_sites_certificate() : plan_certificate();
    });
  }

  [[nodiscard]] Result<> write() const {
    ::umask(022);  // the service's user must be able to enter the folders that are made on the way
    for (const Entry& entry : entries_) {
      if (auto done = write_entry(entry); !done) return done;
    }
    return {};
  }

  void print_text() const {
    for (const Entry& entry : entries_) fmt::print("Made {}\n", entry.path.string());
    for (const std::string& path : kept_) fmt::print("Kept {}\n", path);
    fmt::print("\nThe controller will run as the user {}, and only observe.\n", account_.name);
    if (!with_slurm_)
      fmt::print("This host has no scontrol, so no scheduler is set. Add yours to {}.\n", config_.string());
    fmt::print("Its address is {}, and its certificate expires at {}.\n", address(), format_time(expires_));
    fmt::print("\nNext, run:\n  {}\n", join(next_commands(), "\n  "));
    fmt::print("Then give each node a copy of {} and {}.\n", tls_.certificate.string(),
               (data_ / "enrol.token").string());
  }

  void print_json() const {
    std::vector<std::string> made;
    made.reserve(entries_.size());
    for (const Entry& entry : entries_) made.push_back(entry.path.string());
    const codec::Json summary{{"made", made},           {"kept", kept_},
                              {"user", account_.name},  {"scheduler", with_slurm_ ? "slurm" : "none"},
                              {"server", address()},    {"certificate_expires", format_time(expires_)},
                              {"next", next_commands()}};
    fmt::print("{}\n", codec::dump(summary, 2));
  }

 private:
  enum class Readers : bool { everyone, only_the_service };

  struct Entry {
    std::filesystem::path path;
    std::optional<std::string> text;  // none for a folder
    Readers readers = Readers::everyone;
  };

  Result<> plan_config() {
    const std::string wanted = first_config(with_slurm_);
    if (is_taken(config_)) {
      const auto found = read_file(config_);
      if (!found) return failure(found);
      if (*found == wanted) {
        kept_.push_back(config_.string());
        return {};
      }
      if (digest(*found) != packaged_config_digest)
        return fail("{} has been edited. To start afresh, move it away and run this again", config_.string());
    }
    entries_.push_back({config_, wanted});
    return {};
  }

  // Slurm lets only root and its SlurmUser do all that a repair needs: drain a node, warn its jobs, and reboot it.
  Result<> plan_user() {
    const std::string set_already = user_in_drop_ins(drop_ins_);
    if (!options_.user.empty() && !set_already.empty() && options_.user != set_already)
      return fail("a file in {} already runs the service as {}. Remove it, or leave out --user", drop_ins_.string(),
                  printable(set_already));
    Result<std::string> name = set_already.empty() ? options_.user : set_already;
    if (name->empty()) name = with_slurm_ ? ask_for_slurm_user() : std::string(packaged_user);
    if (!name) return failure(name);
    const auto account = Account::find(*name);
    if (!account)
      return fail("{} for the service to run as. Add it, or name another with --user", account.error().message);
    account_ = *account;

    if (set_already.empty() && *name != packaged_user) {
      const std::filesystem::path drop_in = drop_ins_ / "user.conf";
      if (is_taken(drop_in)) return fail("{} is in the way. Add User={} to it", drop_in.string(), *name);
      entries_.push_back({drop_in, fmt::format("[Service]\nUser={}\n", *name)});
    }
    // systemd would make it too, and gives one that exists to the service's user. `doctor` needs it before that.
    if (!is_taken(data_)) entries_.push_back({data_, std::nullopt, Readers::only_the_service});
    return {};
  }

  Result<> plan_certificate() {
    const Time from = std::chrono::floor<std::chrono::seconds>(wall_clock()) - clock_allowance;
    expires_ = from + certificate_life;
    return make_self_signed(names_, from, expires_).map([this](const SelfSigned& made) {
      // First, so that a failure never leaves a configuration that names files which are not there.
      entries_.insert(entries_.begin(),
                      {{tls_.key, made.key, Readers::only_the_service}, {tls_.certificate, made.certificate}});
    });
  }

  Result<> check_sites_certificate() {
    const std::string certificate_path = tls_.certificate.string();
    const auto certificate = Certificate::read(tls_);
    if (!certificate)
      return fail("{}. Put your own certificate and key at {} and {}, or remove both to get new ones",
                  certificate.error().message, certificate_path, tls_.key.string());
    expires_ = certificate->expires;
    if (expires_ < wall_clock())
      return fail("{} expired at {}. Renew it, or remove it and its key", certificate_path, format_time(expires_));
    for (const std::string& name : std::span(names_).first(std::max<std::size_t>(options_.names.size(), 1))) {
      if (!is_valid_for(*certificate, name))
        return fail("{} is not for {}. Give a name that it has with --name, or remove it and its key", certificate_path,
                    printable(name));
    }
    for (const std::filesystem::path& path : {tls_.certificate, tls_.key}) {
      if (!account_.may_read(path))
        return fail("the service's user cannot read {0}. Allow that, as with 'chown {1} {0}'", path.string(),
                    account_.name);
      kept_.push_back(path.string());
    }
    return {};
  }

  [[nodiscard]] Result<> write_entry(const Entry& entry) const {
    const std::filesystem::path folder = entry.text ? entry.path.parent_path() : entry.path;
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) return fail("cannot make the folder {}: {}", folder.string(), error.message());
    if (entry.text) {
      if (auto written = replace_file(entry.path, *entry.text, Durability::survives_power_loss); !written)
        return written;
    }
    const char* const path = entry.path.c_str();
    const bool done = entry.readers == Readers::everyone ? ::chmod(path, 0644) == 0
                                                         : ::chmod(path, entry.text ? 0600 : 0700) == 0 &&
                                                               ::chown(path, account_.user_id, account_.group_id) == 0;
    if (!done) return fail("cannot set the owner and mode of {}: {}", entry.path.string(), last_error());
    return {};
  }

  [[nodiscard]] std::string address() const {
    const std::string& host = names_.front();
    return contains(host, ":") ? fmt::format("https://[{}]:7740", host) : fmt::format("https://{}:7740", host);
  }

  [[nodiscard]] std::vector<std::string> next_commands() const {
    const std::string doctor = fmt::format("sudo -u {} gpumend doctor --config {}", account_.name, config_.string());
    // A service that has run may be running still, and its data may belong to another user until it starts again.
    if (has_run_before_) return {"sudo systemctl enable gpumend", "sudo systemctl restart gpumend", doctor};
    return {doctor, "sudo systemctl enable --now gpumend"};
  }

  InitOptions options_;
  std::filesystem::path config_;
  CertificateFiles tls_;
  std::filesystem::path drop_ins_;
  std::filesystem::path data_;
  bool has_run_before_;
  bool with_slurm_;
  std::vector<std::string> names_;  // agents are told the first
  Account account_;
  Time expires_;
  std::vector<Entry> entries_;
  std::vector<std::string> kept_;
};

// It first decides on every file, and writes none if it would have to replace something that the site has made.
int init_controller(const InitOptions& options) {
  if (options.root == "/" && ::geteuid() != 0)
    return complain({"this writes under /etc and /var/lib, so run it with sudo"}, exit_usage);
  FirstSetup setup(options);
  if (const auto planned = setup.plan(); !planned)
    return complain({planned.error().message + ". Nothing was changed."}, exit_usage);
  if (const auto written = setup.write(); !written) return complain(written.error(), exit_usage);
  if (options.json) {
    setup.print_json();
  } else {
    setup.print_text();
  }
  return 0;
}

}  // namespace

void add_init_command(Program& program) {
  const auto options = std::make_shared<InitOptions>();
  Command command = program.add("init", "Set up the controller's host with a certificate and a first configuration",
                                [options] { return init_controller(*options); });
  command.option("--user", options->user, "Whom the service runs as; by default Slurm's SlurmUser, or else gpumend")
      .value_name("USER");
  command.option("--name", options->names, "Another host name or IP address at which agents reach it; may be repeated")
      .value_name("NAME");
  command.option("--root", options->root, "Write the files under this folder, as for a disk image")
      .value_name("DIR")
      .existing_folder();
  command.flag("--json", options->json, "Print JSON");
  command.footer(
      "It keeps a certificate that is there. If you have edited the configuration, it changes nothing and exits with "
      "3.");
}

}  // namespace gpumend
