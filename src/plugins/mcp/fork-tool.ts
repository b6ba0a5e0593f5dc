import type { RigInfo } from '../../client/index.js';
import {
  DEFAULT_SLOT,
  copiedProgramsOf,
  describeParent,
  isCalled,
  modelText,
  parseInput,
  RigyardError,
} from '../../plugin/index.js';
import { type Call, ownRigs } from './tool-calls.js';
import { forkArguments } from './tool-schemas.js';

const invalid = (detail: string): RigyardError => new RigyardError('invalid', detail);
const kindOf = ({ surface, engine }: RigInfo): string => (engine ? `${surface} (engine ${engine})` : surface);

/** All of them, or none. */
async function openAll(checkpoint: string, count: number, { yard, signal }: Call): Promise<string> {
  const rigs: RigInfo[] = [];
  try {
    while (rigs.length < count) rigs.push(await yard.openCheckpoint(checkpoint, signal));
  } catch (error) {
    await Promise.allSettled(rigs.map(({ id }) => yard.close(id, true)));
    if (rigs.length === 0 || !(error instanceof RigyardError)) throw error;
    throw new RigyardError(
      error.code,
      `No new rig is open. Only ${rigs.length} could be opened, so those were closed again. The next one failed: ${error.message}`,
      error.guestText,
    );
  }
  const slots = rigs.map(
    ({ id, slot, parent }) => `Slot "${slot}" (${id}) is ready, ${parent && describeParent(parent)}.`,
  );
  const copied = copiedProgramsOf(rigs);
  return modelText([...slots, ...copied.lines], [copied.names]);
}

export async function forkRig(call: Call): Promise<string> {
  const { yard, signal } = call;
  const input = parseInput(forkArguments.strict(), { ...call.input, name: call.input.name || undefined });
  const { action = 'fork', count, name, surface, engine, slot = DEFAULT_SLOT } = input;
  if (action !== 'fork' && (count ?? 1) !== 1) throw invalid('count: only fork takes it.');
  if (name && (action === 'undo' || action === 'promote')) throw invalid(`name: ${action} takes none.`);
  const inSlot = (await ownRigs(call)).filter(
    (rig) => rig.slot === slot && (surface ?? rig.surface) === rig.surface && (engine ?? rig.engine) === rig.engine,
  );
  const holders = inSlot.filter(({ checkpoints }) => name && checkpoints.some((each) => isCalled(each, name)));
  const [rig, ...others] = action !== 'checkpoint' && holders.length > 0 ? holders : inSlot;
  call.progress(`running ${action}`);

  // It may be another slot's, or one that a person has kept from a rig that is gone.
  if (action === 'fork' && name && holders.length === 0) {
    const conversation = await yard.conversation(input.conversation);
    const [found, twin] = (await yard.checkpoints()).filter(
      (each) => each.conversation === conversation && isCalled(each, name),
    );
    if (found && twin)
      throw invalid(`name: it could be ${found.id} of ${found.rig}, or ${twin.id} of ${twin.rig}. Give the id.`);
    if (found) return openAll(found.id, count ?? 1, call);
  }
  if (!rig) throw new RigyardError('not_found', 'This conversation has no such rig open. rig_list shows them.');
  if (others.length > 0)
    throw invalid(
      `surface: required, since several rigs are in that slot. It has ${[rig, ...others].map(kindOf).join(', ')}.`,
    );

  if (action === 'fork') return (await yard.fork(rig.id, { count, checkpoint: name }, signal)).text;
  if (action === 'undo' || action === 'promote') return (await yard[action](rig.id, signal)).text;
  if (action !== 'remove') return (await yard[action](rig.id, name, signal)).text;
  if (!name) throw invalid('name: required');
  const checkpoint = rig.checkpoints.find((each) => isCalled(each, name));
  if (!checkpoint) throw new RigyardError('not_found', 'name: this rig has no such checkpoint. rig_list shows them.');
  await yard.removeCheckpoint(checkpoint.id);
  return `The checkpoint "${checkpoint.name}" is removed.`;
}
