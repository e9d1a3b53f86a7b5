#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "controller/auth/tokens.h"
#include "controller/clock_watch.h"
#include "controller/config/config.h"
#include "controller/data_folder.h"
#include "controller/effects.h"
#include "controller/metrics.h"
#include "controller/notify/outbox.h"
#include "controller/shared_settings.h"
#include "drivers/kubernetes/mirror.h"
#include "engine/engine.h"
#include "store/store.h"

namespace gpumend {

// Joins the engine to the store and the drivers, on one thread. It takes all the work that is waiting,
// commits once, and only then starts effects and sends answers. So nothing is done or acknowledged that a
// crash could forget. Of the controllers that share a store, one does this and the others stand by.
class Controller {
 public:
  // Runs on the controller's thread. What it returns is called after the commit, with how that went.
  using AfterCommit = std::function<void(const Result<>&)>;
  using Work = std::function<AfterCommit(Controller&)>;

  struct Setup {
    const Catalog* catalog = nullptr;
    std::function<Result<Config>()> reread;
    Metrics* metrics = nullptr;
    std::shared_ptr<CertificateWatch> certificate;
    Leader self;                                 // its pin is filled in from the certificate
    std::function<void(const Leader&)> follows;  // is told whom to pass calls to; nobody, if it is empty
    DataFolder* folder = nullptr;
    std::string name;  // unlike `self`, it lasts across restarts
  };

  struct LeaderStatus {
    bool leads = false;
    bool store_works = true;
    bool shared = false;
    bool policy_differs = false;  // its file has other settings than those in force

    bool operator==(const LeaderStatus&) const = default;
  };

  [[nodiscard]] static Result<std::unique_ptr<Controller>> start(Setup setup, Config config, Store store);
  ~Controller();

  // ---- From any thread.
  void post(Work work);
  [[nodiscard]] LeaderStatus leader_status() const;
  [[nodiscard]] Authenticator& authenticator() { return authenticator_; }
  [[nodiscard]] const Setup& setup() const { return setup_; }
  [[nodiscard]] const Catalog& catalog() const { return *setup_.catalog; }

  // ---- The rest is for a Work to call.
  [[nodiscard]] tl::expected<void, Refusal> apply(const Event& event);
  [[nodiscard]] const Engine& engine() const { return engine_; }
  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] Store& store() { return store_; }
  // Opens the store again, to be read on any thread.
  [[nodiscard]] std::function<Result<Store>()> reader() const {
    return [address = config_.store] { return Store::open_to_read(address); };
  }
  [[nodiscard]] Time now() const { return now_; }
  // An error while it does not lead or cannot write, and so nothing may change.
  [[nodiscard]] const Result<>& health() const { return health_; }

  // Reads the configuration again. If anything in it is wrong, all of the old one stays. Settings that another
  // controller has replaced come back only with `force`.
  [[nodiscard]] Result<> reload(const std::string& actor, bool force = false);
  // Adds these rows to the stored inventory, or replaces it with them.
  [[nodiscard]] Result<> import_inventory(Inventory rows, bool replace, const std::string& actor);
  // Tries a message that was given up once more.
  void resend(Delivery delivery);
  void keep(const TokenBook& book);
  void set_credential(const NodeName& node, const std::string& digest);

 private:
  Controller(Setup setup, Config config, Store store);
  void run(const std::stop_token& stop);
  void turn(const std::vector<Work>& batch);
  void commit();
  // Stores an entry that does not come from the engine.
  void record(const HistoryEntry& entry);
  void save_folder(DataFolder::Urgency urgency);
  // From any thread.
  void deliver(Event result);
  void reflect();

  // ---- controller_office.cpp: coming to lead, and ceasing to.
  // One try to lead, or to find who does.
  void recover();
  [[nodiscard]] Result<std::optional<Leader>> contend();
  [[nodiscard]] Result<> stand_by(DataFolder::Continuity continuity);
  // Does for a store that has gone back in time what 'gpumend restore' would have done.
  void make_up_for_lost_commits();
  // Throws away what was not committed, and starts the engine again from the store.
  void load();
  void step_down();
  // Tells the other threads, and the log, what has changed.
  void publish();
  [[nodiscard]] Leader identity() const;

  // ---- controller_settings.cpp: which settings are in force.
  struct Settled {
    Config config;
    SettingsStanding before;
    std::string differences;  // between the file and what was in force; empty if there are none
    bool file_won = true;
  };
  // Decides between the file and the store, and writes the outcome to the store.
  [[nodiscard]] Result<Settled> settle(const Config& file, Occasion occasion);
  void settle_on_leading();
  void take_file(Config file);
  void take_config(Config config);
  void configure(const event::Actor& by);
  // For a standby, which no command to reload reaches.
  [[nodiscard]] Result<> follow_settings();
  void catch_up();

  // ---- controller_clock.cpp
  // Sets `now_`, and makes up for any step of the clock.
  void read_clock();
  // For an engine that has just been loaded.
  void resume_clock();
  void move_waits(const ClockGap& gap);
  [[nodiscard]] Result<> move_expiries(Duration by);
  void record_clock();

  Setup setup_;
  Config file_;
  Config config_;  // the file's, with the settings in force in place of its own
  // Digests, where the store is shared.
  std::string file_settings_;
  std::string settings_in_force_;
  Store store_;
  Lease lease_;
  Authenticator authenticator_;
  Engine engine_;
  bool loaded_ = false;
  bool started_ = false;
  ClockWatch clock_;
  Instant next_clock_record_;
  Time now_;
  Result<> health_ = fail("it has not started");
  std::optional<Leader> other_;  // that leads, while the store works and this one stands by
  Leader followed_;
  std::string logged_failure_;
  bool stood_by_ = false;  // since it last led
  Instant next_recovery_;
  std::vector<Effect> effects_due_;
  std::vector<HistoryEntry> history_due_;
  std::vector<std::pair<Action, RepairState>> endings_due_;
  std::set<NodeName> notices_due_;
  std::vector<ReplacedCredential> credentials_due_;
  bool tokens_due_ = false;
  bool folder_works_ = true;
  bool mirror_is_stale_ = true;

  mutable std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::vector<Work> waiting_;
  LeaderStatus leader_status_;
  EffectRunner effects_;  // after the queue, to which its threads post, as do those of the next two
  Outbox outbox_;
  std::unique_ptr<NodeMirror> mirror_;
  std::jthread thread_;
};

}  // namespace gpumend
