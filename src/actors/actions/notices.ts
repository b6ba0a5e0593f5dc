import { describeParent } from '../../protocol/checkpoints.js';
import { describePlace, describeUnreachable, REFUSALS } from '../../protocol/egress.js';
import { describeNearEnd, warnsFrom } from '../../protocol/lifetime-warning.js';
import type { GuestText } from '../../protocol/model-text.js';
import { type Author, authorOf, describeAuthor, type Principal, sameAuthor } from '../../protocol/principal.js';
import { ENCLOSURE_WARNINGS, isHostShell, whyGone } from '../../protocol/rig.js';
import { shellWord } from '../../protocol/shell-word.js';
import type { EgressWatch } from '../egress/network.js';
import type { Rig } from '../rig/rig.js';

const HOW_IT_ENDED = {
  handed_back: 'has handed back control',
  lapsed: 'went away, so control was handed back',
  taken_over: 'had control, and an admin handed it back',
  rig_ended: 'no longer has control',
};

export const RESUMED = 'Its files and programs are as they were then, but their connections to the outside have ended.';

/** The warning that every reply carries once the end of the rig's lifetime is near. */
export function lifetimeWarning({ spec, openedAt }: Rig, now: number, holdsProject: boolean): string | undefined {
  const endsAt = Date.parse(spec.expires_at);
  return now < warnsFrom(openedAt, endsAt) ? undefined : describeNearEnd(endsAt - now, holdsProject);
}

export const BOOTED_FROM_DISK =
  "The checkpoint's memory is damaged, or this QEMU cannot load it. So the rig has booted from the checkpoint's disk, as after a power cut: its files are there, but none of its programs is running.";

export const AGENT_RESTARTED =
  "Rigyard's own process in the rig was killed, and has started again. The rig's files are intact, but its jobs, terminals, tabs and windows are gone.";

/** The version of an agent's last reply. */
function heardBy({ replies }: Rig, agent: Author): number {
  return replies.find((reply) => sameAuthor(reply.agent, agent))?.version ?? 0;
}

/** After a wake from the disk alone, the first reply says so, and so does the first to each agent that knew the rig. */
export function lossWarning(rig: Rig, caller: Principal): string | undefined {
  const { note, version = 0, isTold } = rig.lostProcesses ?? {};
  const heard = heardBy(rig, authorOf(caller));
  return !isTold || (heard > 0 && heard < version) ? note : undefined;
}

/** What an agent has not been told yet. It leads the agent's next reply. */
export function noticesFor(rig: Rig, caller: Principal, watchUrl?: string): string[] {
  if (caller.kind !== 'agent') return [];
  const notices: string[] = [];
  const agent = authorOf(caller);
  const heard = heardBy(rig, agent);
  if (heard === 0) {
    const { replaces, enclosure, device, origin } = rig.spec;
    if (replaces)
      notices.push(
        `${whyGone({ ...replaces, failure: null })} ${device ? 'This' : 'Its disk is gone, and this'} is a new rig.`,
      );
    const resumed = rig.machine?.notes.includes(BOOTED_FROM_DISK) ? '' : ` ${RESUMED}`;
    if (origin) notices.push(`This rig is ${describeParent(origin)}.${resumed}`);
    if (enclosure === 'shared_kernel') notices.push(`This rig is a jail: it ${ENCLOSURE_WARNINGS[enclosure]}.`);
    notices.push(...(rig.machine?.notes ?? []));
    if (watchUrl) notices.push(`The person can watch at ${watchUrl}`);
  }
  if (isHostShell(rig.spec)) notices.push(`This rig is ${ENCLOSURE_WARNINGS.none}, and what you do there is real.`);
  if (rig.control)
    notices.push(`${rig.control.holder.name} has control of this rig: you can observe, but not change anything.`);
  else if (rig.handback && rig.handback.version > heard) {
    notices.push(
      `${rig.handback.holder.name} ${HOW_IT_ENDED[rig.handback.reason]}. The rig may have changed meanwhile.`,
    );
  }
  return [...notices, ...newsFor(rig, agent, heard)];
}

function newsFor({ asks, forwards, rewound, agentRestartedAt }: Rig, agent: Author, heard: number): string[] {
  const answers = asks
    .filter(({ version, asked_by, answered_by }) => version > heard && sameAuthor(asked_by, agent) && answered_by)
    .map(({ id, answer, answered_by }) => `${answered_by?.name} has answered your ask ${id}: ${answer}`);
  const ports = forwards
    .filter(({ version }) => version > heard)
    .map(({ guest_port, host_port }) => `The person reaches port ${guest_port} at http://localhost:${host_port}.`);
  const push = asks.findLast(
    ({ topic, state, version }) => topic === 'push' && (state === 'pending' || (state === 'closed' && version > heard)),
  );
  const held = `A push has waited for ${push?.person} to approve it, with no answer yet. Tell them to run \`rigyard asks\`. The ask lasts only while git runs, so if that has ended, push again with job_start.`;
  const undone = rewound && rewound.version > heard && !sameAuthor(rewound.by, agent);
  const deed = rewound?.isPromotion ? 'replaced this rig with its fork' : 'rewound this rig to the checkpoint';
  const rewind = undone ? [`${describeAuthor(rewound.by)} has ${deed} "${rewound.name}". ${RESUMED}`] : [];
  const restart = agentRestartedAt > heard ? [AGENT_RESTARTED] : [];
  return [...rewind, ...restart, ...answers, ...ports, ...(push ? [held] : [])];
}

/** One line for each connection that was not made. The guest chose the names in them. */
export function describeFailedConnections(
  { refused, unreachable }: EgressWatch,
  beforeRule = 'The rule for it is',
): string[] {
  return [
    ...refused.map(
      ({ reason, rule, ...place }) =>
        `${describePlace(place)} was refused: ${REFUSALS[reason]}${rule === null ? '' : `. ${beforeRule} ${shellWord(rule)}`}`,
    ),
    ...unreachable.map(describeUnreachable),
  ];
}

/** What a reply says of the connections that were not made while its action ran. */
export function egressReport(watch: EgressWatch | undefined, caller: Principal): { lines: string[]; text: GuestText } {
  const how =
    caller.kind === 'agent'
      ? 'To ask the person for them, call rig_ask with their rules as hosts, and a reason.'
      : 'Allow them under Network in the console, or with `rigyard allow RULE --rig RIG`.';
  const askable = watch?.refused.some(({ rule }) => rule !== null);
  return {
    lines: watch?.refused.length ? [`The gate refused connections, listed under "network". ${askable ? how : ''}`] : [],
    text: { label: 'network', text: watch ? describeFailedConnections(watch).join('\n') : '' },
  };
}
