import { EVERYONE } from '../protocol/admin.js';
import { describeParent } from '../protocol/checkpoints.js';
import { describePlace } from '../protocol/egress.js';
import type { HistoryEvent } from '../protocol/history.js';
import { whyHibernated } from '../protocol/lasting.js';
import { describeSavedWork } from '../protocol/rescues.js';
import { shellWord } from '../protocol/shell-word.js';
import { counted, formatSize } from '../protocol/units.js';
import type { EventData, EventType } from './typed.js';

type Data = HistoryEvent['data'];

const MAX_CHARS = 300;
const USUAL: Data = { button: 'left', count: 1, pty: 'main' };

const words = (value: unknown): string => (typeof value === 'string' ? value : (JSON.stringify(value) ?? ''));
const list = (items: string[]): string => items.join(', ') || 'none';
const place = (data: EventData<'EgressAllowed'>): string =>
  `${describePlace(data)}${data.count > 1 ? ` (${data.count} times)` : ''}`;
const rules = ({ allow, allow_until = {} }: EventData<'EgressRulesSet'>): string =>
  list(allow.map((rule) => (allow_until[rule] ? `${rule} (until ${allow_until[rule]})` : rule)));
const push = ({ ref, repository, new_commit }: EventData<'GitPushed'>): string =>
  `${new_commit.slice(0, 10)} to ${ref} of ${repository}`;
const rescued = (rescue: EventData<'WorkRescued'>): string => `${describeSavedWork(rescue)} as ${rescue.rescue_id}`;
const secret = ({ name, rig }: EventData<'SecretRemoved'>): string => `the secret ${name}${rig ? ` of ${rig}` : ''}`;
const quotaHolder = (name: string): string => (name === EVERYONE ? 'each person' : name);

const REMOVALS: Record<string, string> = {
  expired: ', which had expired',
  over_size: ", to keep its person's within their size",
};

/** Fields as `name=value`. What an action is mainly about comes first, and bare. */
export function describeFacts(facts: unknown): string {
  if (typeof facts !== 'object' || facts === null) return '';
  const { command, argv, url, path, steps, ...rest }: Data = { ...facts };
  const main = [
    command ?? url ?? path,
    Array.isArray(argv) && argv.map(shellWord).join(' '),
    Array.isArray(steps) && steps.map((step: Data) => step.action).join(', '),
  ];
  const others = Object.entries(rest).flatMap(([name, value]) => {
    if (value === null || value === undefined || value === false || words(value) === '[]') return [];
    if (USUAL[name] === value) return [];
    if (typeof value !== 'number' || !name.endsWith('bytes')) return [`${name}=${words(value)}`];
    return value === 0 ? [] : [`${name.replace(/_?bytes$/, '') || 'size'}=${formatSize(value)}`];
  });
  return [...main.filter(Boolean).map(words), ...others].join(' ');
}

/** Plain words for the actions that the console runs for a person, who never sees their names. */
const CONSOLE_ACTIONS: Record<string, string> = {
  pty_paste: 'paste',
  pty_copy: 'copy',
  pty_drop: 'drop',
  drop_at: 'drop',
  save_drop: 'drop',
  offer_files: "put on the rig's clipboard:",
  take_dragged: 'drag out',
  put_file: 'send a file:',
  get_file: 'fetch a file:',
};

const RELEASES: Record<string, (holder: string) => string> = {
  handed_back: () => 'handed back control',
  lapsed: (holder) => `took control from ${holder}, who had gone`,
  taken_over: (holder) => `took control from ${holder}`,
  rig_ended: (holder) => `ended the control of ${holder}`,
};

function describeReport({ kind, tool, text }: EventData<'GuestReported'>): string {
  const what = { started: 'started', prompt: 'got a prompt', tool: `called ${tool}`, turn_ended: 'ended its turn' };
  return `(reported by the guest) ${what[kind]}${text ? `: ${text}` : ''}`;
}

const TEXTS: { [Type in EventType]?: (data: EventData<Type>) => string } = {
  RigRequested: ({ surface, engine, backend, device, origin, agent }) =>
    device
      ? `opened a phone (${surface})`
      : `opened a ${engine ?? surface} rig${agent ? ` for ${agent}` : ''}${origin ? `, ${describeParent(origin)}` : ` on ${backend}`}`,
  RigForked: ({ rigs, checkpoint }) =>
    `forked ${checkpoint ? `the checkpoint "${checkpoint}"` : 'the rig'} into ${list(rigs)}`,
  CheckpointMade: ({ name }) => `made the checkpoint "${name}"`,
  CheckpointRemoved: ({ name }) => `removed the checkpoint "${name}"`,
  RigRewound: ({ name, hands }) =>
    hands ? `put the fork "${name}" in the rig's place` : `rewound the rig to "${name}"`,
  StepSaved: ({ name, action, before_rewind }) =>
    before_rewind ? `saved "${name}", before a rewind` : `saved "${name}"${action ? `, after ${action}` : ''}`,
  StepsRemoved: ({ checkpoint_ids }) => `removed ${counted(checkpoint_ids.length, 'older step')}`,
  CheckpointKept: ({ name, heritage, expires_at }) =>
    `kept the checkpoint "${name}" of ${heritage.rig} until ${expires_at}`,
  CheckpointReleased: ({ name, reason }) =>
    `removed the kept checkpoint "${name}"${reason === 'expired' ? ', which had expired' : ''}`,
  StartingPointSet: ({ name }) => `made the checkpoint "${name}" a starting point`,
  StartingPointUnset: ({ name }) => `ended the use of "${name}" as a starting point`,
  WorkRescued: (data) => `saved ${rescued(data)}`,
  RescueFound: (data) => `found ${rescued(data)}, which the rig had saved before it was lost`,
  RescueFailed: ({ reason }) => `could not save the rig's work: ${reason}`,
  RescueCarriedBack: ({ rescue_id, applied }) =>
    `carried back the rescue ${rescue_id}${applied ? ", into the host's files" : ''}`,
  RescueRemoved: ({ rescue_id, reason }) => `removed the rescue ${rescue_id}${REMOVALS[reason] ?? ''}`,
  BootStageReached: ({ stage }) => `is ${stage}`,
  RigReady: ({ device }) => (device ? `gave the rig ${device.name}` : 'started the machine'),
  RigParked: ({ reason }) => (reason === 'idle' ? 'parked the idle rig' : 'parked the rig'),
  RigReconnected: ({ lost_programs }) =>
    lost_programs
      ? 'reconnected to the machine, whose agent had died'
      : 'reconnected to the machine, whose link had broken',
  RigMadeLasting: ({ expires_at }) => `made the rig last until ${expires_at}`,
  RigHibernating: ({ reason }) => `began to hibernate the rig ${whyHibernated(reason)}`,
  HibernationFailed: ({ reason }) => `could not hibernate the rig: ${reason}`,
  RigHibernated: ({ reason, lost_memory }) =>
    `hibernated the rig ${whyHibernated(reason)}${lost_memory === null ? '' : `, with its disk alone. ${lost_memory}`}`,
  RigMoved: ({ host }) => `moved the rig to ${host.name}`,
  MoveFailed: ({ reason }) => `could not move the rig off its draining host: ${reason}`,
  RigWoken: ({ lost_programs }) => (lost_programs ? 'booted the rig from its disk' : 'woke the rig'),
  RigClosing: ({ reason, evicted_by }) => {
    if (evicted_by) return `evicted the rig, to make room for one that ${evicted_by.name} opened`;
    return reason === 'requested' ? 'stopped the rig' : `stopped the rig (${reason})`;
  },
  RigClosed: () => 'let go of the machine',
  RigFailed: ({ reason }) => `lost the rig: ${reason}`,
  ClockJumped: ({ set_ms }) => (set_ms ? "saw that the host's clock was set" : 'saw that the host had slept'),
  ActivitySeen: ({ work }) => `saw the rig at work (${work})`,
  ActivityEnded: () => 'saw that the work had ended',
  EventDamaged: ({ was }) => `cannot read this event${was ? ` (${was})` : ''}: it is damaged in the log`,
  ControlTaken: () => 'took control',
  ControlReleased: ({ holder, reason }) => RELEASES[reason]?.(holder.name) ?? 'ended control',
  ControlRenewed: () => 'saw that the holder of control is still there',
  ActionStarted: ({ action, input, supersedes }) =>
    `${CONSOLE_ACTIONS[action] ?? action} ${describeFacts(input)}${supersedes ? ` (by ${supersedes.plugin}, in place of another)` : ''}`,
  ActionProgressed: ({ text }) => `noted: ${text}`,
  ActionEnded: ({ action, outcome, code, result }) =>
    `${action} ended${outcome === 'ok' ? '' : `: ${code ?? outcome}`} ${describeFacts(result)}`,
  ActionRefused: ({ action, code, input, count }) =>
    `was refused${count && count > 1 ? ` ${count} more times` : ''} (${code}): ${action} ${describeFacts(input)}`,
  ViewOpened: () => 'began to watch',
  ViewClosed: () => 'stopped watching',
  InputAdmitted: () => 'began to give input',
  InputSent: ({ bytes }) => `gave input (${formatSize(bytes)})`,
  GuestReported: describeReport,
  GuestReportsDropped: ({ count }) => `dropped ${counted(count, 'report')} of the guest, which came too fast`,
  RecordingPaused: () => 'paused the recording',
  RecordingResumed: () => 'resumed the recording',
  EgressRulesSet: (data) => `set the rig's rules: ${rules(data)}`,
  EgressAllowed: (data) => `allowed ${place(data)}`,
  EgressRefused: (data) => `refused ${place(data)}`,
  EgressRequested: (data) => `sent ${place(data)}: ${data.status ?? 'no reply'}`,
  AskOpened: ({ question }) => `asked: ${question}`,
  AskAnswered: ({ answer }) => `answered: ${answer}`,
  AskClosed: () => 'closed an ask that had no answer',
  GitPushStarted: (data) => `began to push ${push(data)}`,
  GitPushed: (data) => `pushed ${push(data)}`,
  GitPushRefused: (data) => `was refused a push of ${push(data)}`,
  PortForwarded: ({ guest_port, host_port }) => `forwarded port ${guest_port} to ${host_port}`,
  PortShared: ({ guest_port }) => `shared port ${guest_port} on the LAN`,
  PortUnshared: ({ guest_port }) => `stopped sharing port ${guest_port}`,
  PortNamed: ({ guest_port, name }) => `named port ${guest_port}: ${name ?? 'nothing'}`,
  PortReleased: ({ guest_port }) => `stopped forwarding port ${guest_port}`,
  PortVisited: ({ guest_port, count }) =>
    `passed ${count === 1 ? 'a connection' : `${count} connections`} to port ${guest_port}`,
  TokenIssued: ({ principal }) => `made a token for ${principal.name}`,
  PersonSignedIn: ({ principal, identity }) =>
    `signed in as ${principal.role} through ${identity.issuer}, as the subject ${identity.subject}`,
  SignedIn: ({ shown }) => `signed in to the console with a ${shown}`,
  SignedOut: () => 'signed out of the console',
  TokenRevoked: ({ name }) => `revoked a token of ${name}`,
  WorkspaceRulesSet: (data) => `set the workspace's rules: ${rules(data)}`,
  ConversationRulesSet: (data) => `set the conversation's rules: ${rules(data)}`,
  SecretSet: (data) => `set ${secret(data)} for ${list(data.hosts)}`,
  SecretRemoved: (data) => `removed ${secret(data)}`,
  ForgeLoggedIn: ({ forge }) => `logged in to ${forge}`,
  ForgeLoggedOut: ({ forge }) => `logged out of ${forge}`,
  QuotaSet: ({ name, rigs, memory_bytes }) =>
    `set the quota of ${quotaHolder(name)}: ${rigs ?? 'any number of'} rigs, ${memory_bytes ? formatSize(memory_bytes) : 'any memory'}`,
  QuotaRemoved: ({ name }) => `removed the quota of ${quotaHolder(name)}`,
  ImageAdded: ({ name, source, digest }) =>
    `${source === 'disk' ? 'imported' : 'pulled'} the image ${name} (${digest})`,
  ImageRemoved: ({ name }) => `removed the image ${name}`,
  ImageChosen: ({ kind, name }) => `gave new ${kind} rigs ${name || "Rigyard's own image"}`,
  RegistryLoggedIn: ({ registry, username }) => `logged the workspace in to ${registry} as ${username}`,
  RegistryLoggedOut: ({ registry }) => `logged the workspace out of ${registry}`,
  BridgeInstalled: ({ surface, sha256 }) => `installed the bridge for ${surface} (${sha256})`,
  HostDrained: ({ name }) => `drained the host ${name}`,
  HostResumed: ({ name }) => `let the host ${name} take new rigs again`,
  HostLost: ({ name }) => `declared the host ${name} dead`,
  ServerReloaded: ({ plugins }) => `reloaded the server, with ${list(plugins)}`,
  ClipboardChosen: ({ paste, copy, copy_until }) =>
    `chose to paste ${paste}, and to copy out ${copy_until ? 'for 10 minutes' : copy === 'ask' ? 'after asking' : copy}`,
};

/** What an event's author did, in one line that follows their name. Parts of it may be a guest's text. */
export function describeEvent({ type, data }: Pick<HistoryEvent, 'type' | 'data'>): string {
  // The store has checked the data against the schema of its type.
  const describe = TEXTS[type as EventType] as ((data: Data) => string) | undefined;
  const text = (describe?.(data) ?? `${type} ${describeFacts(data)}`).trim();
  const line = text.slice(0, MAX_CHARS).replaceAll(/[\p{Cc}\u202a-\u202e\u2066-\u2069]+/gu, ' ');
  return text.length > MAX_CHARS ? `${line.toWellFormed()}…` : line;
}

const ROUTINE = new Set([
  'ActionProgressed',
  'BootStageReached',
  'ClockJumped',
  'ControlRenewed',
  'ViewOpened',
  'ViewClosed',
  'InputAdmitted',
  'RigHibernating',
  'StepsRemoved',
  'ActivitySeen',
  'ActivityEnded',
]);

/** Whether a short account of a rig can do without the event. */
export function isRoutine({ type, data }: Pick<HistoryEvent, 'type' | 'data'>): boolean {
  return ROUTINE.has(type) || (type === 'ActionEnded' && data.outcome === 'ok');
}
