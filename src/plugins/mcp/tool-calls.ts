import type { CallToolResult, InputResponseView } from '@modelcontextprotocol/server';
import type { SurfaceTool } from './catalogue.js';
import type { AskInfo, RescueInfo, RigInfo } from '../../client/index.js';
import {
  AbortScope,
  DEFAULT_SLOT,
  describeParent,
  ENCLOSURE_WARNINGS,
  parseInput,
  RigyardError,
  unlessAborted,
  whyGone,
} from '../../plugin/index.js';
import { describeOutcome, describeWaiting, isLastWork } from '../../plugin/project.js';
import { address, closeArguments, deviceArguments } from './tool-schemas.js';
import type { Yard } from './yard.js';

/** Clients commonly give up after 60 s, and the action needs some of that. */
const BOOT_WAIT_MS = 40_000;

const rigChoice = closeArguments.pick({ slot: true, conversation: true, engine: true });

export interface Call {
  yard: Yard;
  /** Without the fields that were null. */
  input: Record<string, unknown>;
  signal: AbortSignal;
  progress: (message: string) => void;
  bootWaitMs?: number;
  /** Undefined if the client cannot put a question to its user. */
  elicitation?: { resumes: string | undefined; takesLists: boolean; replyTo(key: string): InputResponseView };
}

/** What `rig_ask` takes. A no ends a phone's rig, and its ask is then found only by that rig's id. */
export const handleOf = ({ rig, id, topic }: AskInfo): string => (topic === 'phone' ? `${rig}/${id}` : id);

async function openReady(surface: SurfaceTool, { yard, input, signal, progress, bootWaitMs }: Call): Promise<RigInfo> {
  const { slot, conversation, engine } = parseInput(rigChoice, input);
  const choice = surface.devices ? parseInput(deviceArguments, { ...input, device: input.device || undefined }) : {};
  let rig: RigInfo | undefined;
  using timeout = new AbortScope(signal).abortAfter(bootWaitMs ?? BOOT_WAIT_MS, () => {
    const stage = rig?.stage ?? 'starting the server';
    const detail = `The rig is still booting (${stage}), and the action has not run. ${surface.devices ? '' : 'The first boot builds an image, which takes minutes. '}Make the same call again: it waits for the same boot.${rig ? ` The person can watch at ${rig.watch_url}` : ''}`;
    return new RigyardError('unavailable', detail);
  });
  const opening = yard
    .conversation(conversation)
    .then((own) => yard.open({ surface: surface.name, conversation: own, slot, engine, ...choice }));
  for (rig = await unlessAborted(opening, timeout.signal); rig.state === 'booting'; ) {
    if (rig.asks.some(({ topic }) => topic === 'native')) {
      const detail =
        'This rig would run on the host, so the owner has to confirm it. Tell the person to run `rigyard asks`, then make the same call again.';
      throw new RigyardError('unavailable', detail);
    }
    const ask = rig.asks.find(({ topic }) => topic === 'phone');
    if (ask) {
      const detail = `A phone is not enclosed, so a person has to confirm it. Call rig_ask with ask "${handleOf(ask)}", and once it is answered make the same call again.`;
      throw new RigyardError('unavailable', detail);
    }
    progress(rig.stage ?? 'starting');
    rig = await unlessAborted(yard.changed(rig, timeout.signal), timeout.signal);
  }
  if (rig.close_reason) throw new RigyardError('rig_closed', whyGone(rig), rig.failure?.console_tail);
  return rig;
}

/** An action that is meant for a fork must not run in a bare rig. `sameKind` are the conversation's rigs of the same kind. */
function requireFork(slot: string | undefined, own: readonly RigInfo[], sameKind: readonly RigInfo[]): void {
  const slots = new Set(own.map((rig) => rig.slot));
  if (slot !== undefined && /^fork-[\da-f]{5,7}$/i.test(slot) && !slots.has(slot)) {
    throw new RigyardError(
      'not_found',
      `slot: no fork is open in "${slot}". The slots in use: ${[...slots].join(', ') || 'none'}.`,
    );
  }
  const forks = sameKind.filter(({ parent }) => parent && !parent.starting_point);
  if (slot !== undefined || forks.length === 0 || sameKind.some((rig) => rig.slot === DEFAULT_SLOT)) return;
  throw new RigyardError(
    'not_found',
    `slot: the usual rig is closed, so nothing was done. Its forks live on: ${forks.map((rig) => `slot "${rig.slot}" (${rig.id})`).join(', ')}. Give one's slot, or slot "${DEFAULT_SLOT}" for a new, fresh rig.`,
  );
}

/** A carry-back of saved work needs no rig: that of the rescue which it names, or of the rig that it was meant for. */
async function rescueMeant(
  surface: SurfaceTool,
  call: Call,
  sameKind: readonly RigInfo[],
): Promise<RescueInfo | undefined> {
  const { slot = DEFAULT_SLOT } = parseInput(address, call.input);
  const named = typeof call.input.rescue === 'string' ? call.input.rescue.trim().toLowerCase() : '';
  if (named === '' && sameKind.some((rig) => rig.slot === slot)) return undefined;
  const [all, conversation] = await Promise.all([call.yard.rescues(), conversationOf(call)]);
  if (named === '')
    return all.findLast(
      (each) =>
        isLastWork(each) &&
        !each.carried &&
        each.conversation === conversation &&
        each.slot === slot &&
        each.surface === surface.name,
    );
  const found = all.findLast(({ id, rig }) => id === named || rig === named);
  if (found) return found;
  throw new RigyardError('not_found', 'rescue: none with that id is open to you. rig_list shows those that wait.');
}

export async function useSurface(surface: SurfaceTool, call: Call): Promise<CallToolResult> {
  const fields = Object.fromEntries(Object.entries(call.input).filter(([key]) => !surface.choosers.includes(key)));
  // A malformed action is not worth a machine.
  const [name, own] = await Promise.all([call.yard.check(surface.name, fields), ownRigs(call)]);
  const { slot, engine } = parseInput(rigChoice, call.input);
  const sameKind = own.filter((rig) => rig.surface === surface.name && rig.engine === (engine ?? surface.engine));
  const isNamed = name === 'carry_back' && Boolean(call.input.rescue);
  if (!isNamed && slot === undefined) requireFork(slot, own, sameKind);
  const rescue = name === 'carry_back' ? await rescueMeant(surface, call, sameKind) : undefined;
  if (!rescue) requireFork(slot, own, sameKind);
  const id = rescue?.rig ?? (await openReady(surface, call)).id;
  call.progress(`running ${name}`);
  const request = { ...fields, action: name, ...(rescue && { rescue: rescue.id }) };
  const { text, image } = await call.yard.act(id, request, call.signal);
  const pictures = image ? [{ type: 'image', data: image.base64, mimeType: image.mime } as const] : [];
  return { content: [{ type: 'text', text }, ...pictures] };
}

const conversationOf = ({ yard, input }: Call): Promise<string> =>
  yard.conversation(parseInput(address, input).conversation);

export async function ownRigs(call: Call): Promise<RigInfo[]> {
  const conversation = await conversationOf(call);
  return (await call.yard.list()).filter((rig) => rig.conversation === conversation);
}

function describe(rig: RigInfo): string {
  const { surface, engine, state, stage, controller, parent, checkpoints } = rig;
  const facts = [
    `${surface}${engine ? ` (${engine})` : ''}, slot ${rig.slot}`,
    rig.device,
    parent && describeParent(parent),
    checkpoints.length > 0 && `checkpoints ${checkpoints.map(({ name }) => `"${name}"`).join(', ')}`,
    rig.steps > 0 && `steps to undo or rewind to: ${rig.steps}`,
    stage ? `${state} (${stage})` : state,
    state === 'parked' && rig.park === 'pauses_view' && 'only its view is paused',
    controller && `${controller.name} has control`,
    ENCLOSURE_WARNINGS[rig.enclosure],
    ...rig.forwards.map(
      ({ guest_port, host_port }) => `port ${guest_port} is at http://localhost:${host_port} for the person`,
    ),
    ...rig.asks.map(
      (ask) => `${ask.id} (${ask.topic}) waits for ${ask.person ?? 'the person'} to run \`rigyard asks\``,
    ),
    rig.lasting ? `lasts until ${rig.expires_at}` : `closes at ${rig.closes_at} if left alone`,
    `the person can watch at ${rig.watch_url}`,
  ];
  return `${rig.id}: ${facts.filter(Boolean).join('; ')}`;
}

export async function listRigs(call: Call): Promise<string> {
  const conversation = await conversationOf(call);
  const rigs = await ownRigs(call);
  const kept = (await call.yard.checkpoints())
    .filter((each) => each.conversation === conversation && !rigs.some(({ id }) => id === each.rig))
    .map(
      ({ name, surface }) =>
        `A person has kept the ${surface} checkpoint "${name}". rig_fork opens it, given that name.`,
    );
  return [
    rigs.map(describe).join('\n') || 'This conversation has no rigs. The first action opens one.',
    ...kept,
    ...describeWaiting(await call.yard.rescues()),
  ].join('\n');
}

export async function closeRig(call: Call): Promise<string> {
  const { rig: id, surface, slot, engine } = parseInput(closeArguments.strict(), call.input);
  const named = (await ownRigs(call)).filter(
    (rig) =>
      (id ?? rig.id) === rig.id &&
      (surface ?? rig.surface) === rig.surface &&
      (slot ?? rig.slot) === rig.slot &&
      (engine ?? rig.engine) === rig.engine,
  );
  const usual = surface === undefined ? [] : named.filter((rig) => rig.slot === DEFAULT_SLOT);
  const [rig, ...others] = usual.length > 0 ? usual : named;
  if (!rig) throw new RigyardError('not_found', 'This conversation has no such rig open. rig_list shows them.');
  if (others.length > 0) {
    throw new RigyardError('invalid', `rig: name the one to close.\n${named.map(describe).join('\n')}`);
  }
  const closed = await call.yard.close(rig.id);
  return `Rig ${rig.id} is closed, and ${rig.keeps_state ? 'its phone keeps what was done on it' : 'its disk is gone'}. ${describeOutcome(closed)}`.trim();
}
