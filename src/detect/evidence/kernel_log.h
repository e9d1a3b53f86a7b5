#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"
#include "detect/evidence/findings.h"
#include "detect/evidence/log_line.h"
#include "detect/evidence/misplaced_messages.h"
#include "detect/evidence/signal_table.h"

namespace gpumend {

struct CodedMessage;
struct IdentityMessage;

// The keywords that this reader needs in addition to the keys of the catalog's rules.
[[nodiscard]] std::vector<std::string> kernel_keywords();

// Turns the lines of one kernel log into signals, in memory that does not grow with repeats.
class KernelLogReader {
 public:
  enum class Source : std::uint8_t {
    saved,  // may span boots and hosts, and may hold the same stretch twice
    live,   // one host; every line is a new event
  };

  KernelLogReader(const Catalog& catalog, Source source, std::string file = {});

  struct ReadLine {
    LogLine line;
    bool judged = false;  // it is the kernel's, and no other reader need look at it
  };
  // `position` is the line's number, or in a live log any number that rises. `host` is used if the line names none.
  ReadLine read(std::string_view text, std::uint64_t position, std::string_view host = {});

  // Adds a signal for a program's message in the line just read. A later boot ends it, as it ends the kernel's signals.
  void add_program_signal(Signal signal, std::string_view message);

  // Starts a section of a bug report, which may repeat the lines of earlier sections.
  void begin_section(bool of_earlier_boot);

  // Notes that another host's lines may start at `position`, although nothing names that host.
  void mark_gap(std::uint64_t position) { host_.last_gap = position; }
  // Whether the next gap matters. It does after a signal that is tied to its host only by its place in the log.
  [[nodiscard]] bool watches_for_gap() const { return !names_host_ && host_.last_signal > host_.last_gap; }
  // Says why a fault that was taken for history may still be current. It is empty if there is no such fault.
  [[nodiscard]] const std::string& doubt() const { return doubt_; }

  // Returns what was read since the last call. The GPUs' identities and any unfinished message are kept for later
  // lines.
  [[nodiscard]] Findings take();

 private:
  struct Place {
    std::uint64_t position = 0;
    Stamp stamp;
  };
  struct Identity {
    std::string uuid;
    std::string serial;
  };
  struct Host {
    std::map<PciAddress, Identity> gpus;
    std::optional<PciAddress> last_named;
    Stamp latest;
    std::optional<std::pair<PciAddress, unsigned>> last_sxid;
    std::string opening;  // the lines so far of a message that takes several
    int opening_lines = 0;
    Place opened_at;
    std::string firmware_report;               // the lines of one record so far, where they matter
    std::string_view announced;                // the signature of an event that was counted, and not yet described
    Stamp started;                             // when the node or its network driver started
    std::map<std::string, Signal> links_down;  // by part and state
    std::uint64_t last_signal = 0;             // these two are positions
    std::uint64_t last_gap = 0;
  };
  // How often a signal occurred in the last section that had it.
  struct Tally {
    std::uint64_t section = 0;
    std::uint64_t count = 0;
    bool repeats = false;     // an earlier section had it too
    std::uint64_t boots = 0;  // the count starts again at each boot
  };

  // Caches the signal that a code on a device last gave, so that the lines of a storm need only be counted.
  struct Recent {
    std::uint64_t generation = 0;
    std::size_t signal = 0;
    bool any_body = false;
    std::string body;
  };

  [[nodiscard]] LogLine find_behind_prefix(const LogLine& line);
  void switch_host(std::string_view name);
  [[nodiscard]] Stamp with_year(const LogLine& line);
  void track_boots(std::string_view message, const Stamp& stamp);
  void begin_boot(const Stamp& stamp);
  void check_same_host(const Signal& ended);
  bool read_message(std::string_view message, const Place& place);
  void read_coded(const CodedMessage& coded, std::string_view message, const Place& place);
  bool read_uncoded(std::string_view message, const Place& place);
  void read_in_parts(std::string_view message, const Place& place);
  void read_firmware_report(std::string_view message, const Place& place);
  void read_identity(const IdentityMessage& identity);
  void add_uncoded(Signal signal, std::string_view message, const Place& place);
  [[nodiscard]] bool track_link(const Signature& signature, const Signal& signal, std::string_view message,
                                const Place& place);
  void count_again(const Place& place, std::uint64_t times = 1);
  void add(Signal signal, std::string_view message, const Place& place);

  const Catalog* catalog_;
  Source source_;
  std::string file_;
  Findings findings_;
  SignalTable signals_;
  std::optional<MisplacedMessages> misplaced_;  // made for the first line that needs it
  std::string unfinished_;                      // the line before, if it may be the first half of a message
  std::map<std::string, Host, std::less<>> hosts_;
  std::string host_name_;
  Host host_;
  bool boot_announced_ = false;  // a line with no time of its own announced a boot
  bool in_user_record_ = false;
  bool names_host_ = false;        // the last line named its host in its own prefix
  bool host_is_of_label_ = false;  // `host_name_` came from a label, not from the line's own prefix
  std::string doubt_;
  std::optional<Time> last_without_year_;
  Duration years_passed_{};
  std::size_t last_added_ = 0;
  Place place_;
  std::uint64_t section_ = 0;
  std::uint64_t boots_ = 0;
  bool in_earlier_boot_ = false;
  bool host_listed_ = false;
  std::vector<Tally> tallies_;
  std::vector<Recent> recent_;
  std::uint64_t generation_ = 1;  // rises whenever a signal may have left its place
};

}  // namespace gpumend
