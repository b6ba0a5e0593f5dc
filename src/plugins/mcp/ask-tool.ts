import { type InputRequiredResult, inputRequired, isInputRequiredResult } from '@modelcontextprotocol/server';
import type { AskInfo } from '../../client/index.js';
import {
  AbortScope,
  askRequest,
  asMeant,
  DEFAULT_SLOT,
  errnoOf,
  parseInput,
  RigyardError,
  EGRESS_MEANINGS,
  meaningsOf,
  splitRules,
} from '../../plugin/index.js';
import type { SurfaceTool } from './catalogue.js';
import { type Call, handleOf, ownRigs } from './tool-calls.js';
import { askArguments } from './tool-schemas.js';

/** Clients commonly give up after 60 s. */
const WAIT_MS = 25_000;

function outcomeOf(ask: AskInfo): string {
  const { id, state, topic, allow, answer, answered_by, expires_at } = ask;
  if (state === 'pending') {
    return `pending: ${id} waits for the person. Tell them to answer in the console, or to run \`rigyard asks\`. Then call rig_ask with ask "${handleOf(ask)}" for the answer.`;
  }
  if (answer === null) return `closed: ${id} ended with no answer.`;
  if (topic === 'phone' && answer === 'no')
    return `refused: ${answered_by?.name} does not allow the phone. Do not ask again unless they say so.`;
  if (topic !== 'egress') return `answered: ${answered_by?.name} says: ${answer}`;
  if (answer === 'no')
    return `refused: ${answered_by?.name} does not allow ${allow.join(', ')}. Do not ask again unless they say so.`;
  return `allowed: ${answered_by?.name} allows ${allow.join(', ')} (${answer}: ${EGRESS_MEANINGS[answer]}).${expires_at ? ` That ends at ${expires_at}.` : ''}`;
}

function formFor(ask: AskInfo): InputRequiredResult {
  const { id, question, reason, choices, several } = ask;
  const meanings = meaningsOf(ask).join('; ') || undefined;
  const field = { type: 'string', title: 'Answer', description: meanings } as const;
  const oneOrText = choices ? { ...field, enum: choices } : field;
  const list = { ...field, type: 'array', items: { type: 'string', enum: choices ?? ([] as string[]) } } as const;
  const form = inputRequired.elicit({
    message: reason === null ? question : `${question}\nThe agent's reason: ${reason}`,
    requestedSchema: {
      type: 'object',
      properties: { answer: several ? list : oneOrText },
      required: ['answer'],
    },
  });
  return inputRequired({ inputRequests: { [id]: form }, requestState: id });
}

/** Puts a pending ask to the client's user, or passes on what they said. Anyone may have answered meanwhile. */
async function elicit(ask: AskInfo, { yard, elicitation }: Call): Promise<AskInfo | InputRequiredResult> {
  if (ask.state !== 'pending' || ask.person !== null || !elicitation || !(await yard.hasPerson())) return ask;
  if (ask.several && !elicitation.takesLists) return ask;
  const reply = elicitation.replyTo(ask.id);
  if (reply.kind !== 'elicit') return formFor(ask);
  const declined = reply.action === 'decline' && ask.topic === 'egress' ? 'no' : undefined;
  const answer = reply.action === 'accept' ? reply.content?.answer : declined;
  if (typeof answer !== 'string' && !Array.isArray(answer)) return ask;
  return yard.answer(ask.rig, ask.id, answer).catch((error: unknown) => {
    if (errnoOf(error) !== 'ask_settled') throw error;
    return yard.askInfo(ask.rig, ask.id);
  });
}

async function findAsk(id: string, call: Call): Promise<AskInfo> {
  const [, ofRig, own] = /^(\w+)\/(\w+)$/.exec(id) ?? [];
  if (ofRig && own) return call.yard.askInfo(ofRig, own);
  for (const rig of await ownRigs(call)) {
    const ask = await call.yard.askInfo(rig.id, id).catch((error: unknown) => {
      if (errnoOf(error) !== 'not_found') throw error;
    });
    if (ask) return ask;
  }
  throw new RigyardError('not_found', 'ask: no rig of this conversation has it. Closing a rig closes its asks.');
}

/** The rig that was last used in that slot. With none, one is opened, which need not have booted. */
async function rigFor(
  surfaces: readonly SurfaceTool[],
  call: Call,
  slot: string | undefined,
  argument: string | undefined,
): Promise<string> {
  const [last] = (await ownRigs(call))
    .filter((rig) => rig.slot === (slot ?? DEFAULT_SLOT))
    .sort((a, b) => b.last_used_at.localeCompare(a.last_used_at));
  const conversation = await call.yard.conversation(argument);
  return (last ?? (await call.yard.open({ surface: surfaces[0]?.name ?? '', conversation, slot }))).id;
}

export async function askPerson(surfaces: readonly SurfaceTool[], call: Call): Promise<string | InputRequiredResult> {
  const { hosts, choices } = askArguments.shape;
  const lists = { hosts: asMeant(call.input.hosts, hosts), choices: asMeant(call.input.choices, choices) };
  if (typeof lists.hosts === 'string') lists.hosts = splitRules(lists.hosts);
  const { slot, conversation, ask: named, ...request } = parseInput(askArguments.strict(), { ...call.input, ...lists });

  // A call that comes back with the user's reply is for the ask that it was sent away with.
  const id = call.elicitation?.resumes ?? named;
  let ask = id === undefined ? null : await findAsk(id, call);
  if (!ask) {
    const checked = parseInput(askRequest, request);
    ask = await call.yard.ask(await rigFor(surfaces, call, slot, conversation), checked);
    if (!ask) return 'allowed: the rig reaches these hosts already.';
  }
  const outcome = await elicit(ask, call);
  if (isInputRequiredResult(outcome)) return outcome;
  ask = outcome;
  if ((named === undefined && !call.yard.showsAsks) || ask.state !== 'pending') return outcomeOf(ask);

  using timeout = new AbortScope(call.signal).abortAfter(WAIT_MS, () => undefined);
  const waited = await call.yard.askInfo(ask.rig, ask.id, timeout.signal).catch((error: unknown) => {
    if (!timeout.signal.aborted) throw error;
  });
  return outcomeOf(waited ?? ask);
}
