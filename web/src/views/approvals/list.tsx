import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { useSituation } from "../../api/situation";
import type { Approval } from "../../api/types";
import { Badge } from "../../parts/badges";
import { Empty, Heading, Loaded, useSome } from "../../parts/layout";
import { href, replace } from "../../router";
import { capital, counted, figure, groupBy } from "../../text/format";
import { timeLeft } from "./answers";
import { GroupDetail } from "./group";
import { RepairDetail } from "./repair";

/** The repairs that propose one action for one signature. */
export interface ApprovalGroup {
  signature: string;
  action: string;
  members: [Approval, ...Approval[]];
  link: string;
}

export function groupsOf(approvals: Approval[]): ApprovalGroup[] {
  return [...groupBy(approvals, ({ repair }) => `${repair.signature} ${repair.action}`).values()].map((all) => {
    const members = all as ApprovalGroup["members"];
    const { id, signature, action } = members[0].repair;
    return {
      signature,
      action,
      members,
      link: all.length > 1 ? href("approvals", signature, action) : href("approvals", id),
    };
  });
}

function GroupEntry({ group, here }: { group: ApprovalGroup; here: string }): JSX.Element {
  const [members, more] = useSome(group.members, 6);
  return (
    <li class="card">
      <h2>
        {capital(group.action)} {group.members[0].loses_data && <Badge tone="bad">Loses data</Badge>}
      </h2>
      <p class="quiet">for {group.signature}</p>
      {members.map(({ node, repair }) => {
        const link = href("approvals", repair.id);
        return (
          <a key={repair.id} href={link} aria-current={link === here}>
            <strong>{node}</strong>
            <span class="quiet">
              {figure(repair.gpu_hours)} GPU-h · {timeLeft(repair)}
            </span>
          </a>
        );
      })}
      {more}
      {group.members.length > 1 && (
        <a class="together" href={group.link} aria-current={group.link === here}>
          All {group.members.length} together
        </a>
      )}
    </li>
  );
}

interface ViewProps {
  /** A repair's id; or with `action`, a signature. */
  item: string | undefined;
  action: string | undefined;
}

// What is being decided is named in the address, so that no update can slide another repair under the pointer.
export function ApprovalsView({ item, action }: ViewProps): JSX.Element {
  const { approvals } = useSituation();
  const groups = groupsOf(approvals.data ?? []);
  const first = groups[0]?.members[0].repair.id;
  useEffect(() => {
    if (item === undefined && first !== undefined && matchMedia("(min-width: 900px)").matches)
      replace(href("approvals", first));
  }, [item, first]);

  const here = item === undefined ? "" : href("approvals", ...(action === undefined ? [item] : [item, action]));
  const count = approvals.data?.length;
  return (
    <>
      <Heading
        title="Approvals"
        note={count ? counted(count, "repair waits", "repairs wait") + " for an answer" : ""}
      />
      <Loaded live={approvals}>
        {(all) => (
          <div class={item === undefined ? "approvals" : "approvals chosen"}>
            <ul class="queue" aria-label="Waiting repairs">
              {groups.map((group) => (
                <GroupEntry key={`${group.signature} ${group.action}`} group={group} here={here} />
              ))}
              {all.length === 0 && (
                <li class="card">
                  <Empty>No repair waits for an answer.</Empty>
                </li>
              )}
            </ul>
            {item !== undefined && (
              <div class="stack" key={here}>
                <a class="back" href={href("approvals")}>
                  ← All approvals
                </a>
                {action === undefined ? (
                  <RepairDetail id={item} all={all} />
                ) : (
                  <GroupDetail
                    signature={item}
                    action={action}
                    members={all.filter(({ repair }) => repair.signature === item && repair.action === action)}
                  />
                )}
              </div>
            )}
          </div>
        )}
      </Loaded>
    </>
  );
}
