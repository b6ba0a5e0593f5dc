import { Outage } from '../../events/store/store.js';
import type { RigEvent } from '../../events/streams.js';
import type { Guest } from '../../plugin/guest.js';
import type { View } from '../../plugin/surface.js';
import { AbortScope } from '../../protocol/abort.js';
import { parseInput, RigyardError } from '../../protocol/errors.js';
import { authorOf, type Principal } from '../../protocol/principal.js';
import { refusalOf } from '../access/permissions.js';
import { newId } from '../host/ids.js';
import { HibernationError } from '../lasting/hibernation-error.js';
import type { Chokepoint } from '../rig/chokepoint.js';
import type { RigCommand } from '../rig/commands.js';
import { by } from '../rig/decision.js';
import type { LiveRig } from '../rig/live-rig.js';
import { firstRefusal } from './action-call.js';
import { explainFailure } from './action-failure.js';
import type { Policies } from './policies.js';

const SUM_INTERVAL_MS = 5000;

export interface Viewer {
  /** Ends the view. */
  signal: AbortSignal;
  /** Called once the view is open, with the way to send input. Input that is refused rejects. */
  opened(input: (message: Buffer | object) => Promise<void>): void;
  show(output: Buffer | object, signal: AbortSignal): Promise<void>;
}

/**
 * Runs a live view, such as an attached terminal, until either end leaves. Each input passes the same rule as an action;
 * the log gets its size, summed over an interval.
 */
export async function runView(
  live: LiveRig,
  caller: Principal,
  { clock, guards, policies }: Chokepoint,
  name: string,
  query: unknown,
  viewer: Viewer,
): Promise<void> {
  const definition = live.surface.definition.views[name];
  if (!definition) throw new RigyardError('not_found', `This ${live.rig.spec.surface} rig has no ${name}.`);
  const params = parseInput(definition.params, query);
  using scope = new AbortScope(viewer.signal, live.ending);
  await live.booted(scope.signal);
  const barred = await firstRefusal(guards, live, caller);
  if (barred) throw barred;

  const view_id = newId('view');
  const send = (command: RigCommand): Promise<unknown> => live.mailbox.send(command);
  await live.sendAwake({ type: 'OpenView', caller, data: { view_id, view: name } }, authorOf(caller), scope.signal);
  scope.follow(live.interruption);

  const sum = { bytes: 0, refusedBytes: 0, code: '' };
  let cancelFlush: (() => void) | undefined;
  using _summed = live.mailbox.include({
    peek() {
      const { bytes, refusedBytes, code } = sum;
      const events: RigEvent[] = [];
      if (bytes > 0) events.push({ type: 'InputSent', data: { view_id, bytes } });
      if (refusedBytes > 0)
        events.push({ type: 'ActionRefused', data: { action: name, code, input: { bytes: refusedBytes } } });
      const stored = (): void => {
        sum.bytes -= bytes;
        sum.refusedBytes -= refusedBytes;
      };
      return { events: by(authorOf(caller), ...events), stored };
    },
  });
  const flush = (): Promise<void> => {
    cancelFlush?.();
    cancelFlush = undefined;
    return live.mailbox.storeSums();
  };
  /** The hooks rule once for each view. */
  let ruling: ReturnType<Policies['refusal']> | undefined;
  const requireRuling = async (): Promise<void> => {
    const tried = { action: 'input', input: { view: name }, recorded: { view: name }, mutates: true };
    const refusal = await (ruling ??= policies.refusal({ live, caller, signal: scope.signal, patient: true }, [tried]));
    if (refusal) throw refusal;
  };
  let heldResize: Buffer | object | undefined;
  let lastResize: Buffer | object | undefined;
  const admit = async (view: View, message: Buffer | object): Promise<void> => {
    const bytes = Buffer.isBuffer(message) ? message.length : definition.inputSize ? definition.inputSize(message) : 0;
    if (bytes === undefined) return view.input(message);
    // A resize does not count as a change, and wakes no rig. But only those who may change the rig may resize.
    if (bytes === 0 && !refusalOf(live.rig, caller, true)) {
      heldResize = live.rig.state === 'parked' ? message : undefined;
      if (!heldResize) await view.input(message);
      lastResize = heldResize ? lastResize : message;
      return;
    }
    // Input that cannot be recorded ends the view. In an outage, further input is refused and the sum is stored later.
    cancelFlush ??= clock.after(
      SUM_INTERVAL_MS,
      () => void flush().catch((error: unknown) => error instanceof Outage || scope.abort(error)),
    );
    try {
      if (!refusalOf(live.rig, caller, true)) await requireRuling();
      await send({ type: 'AdmitInput', caller });
      // A line that is entered finds the guest up to date, as a command does. There may be a new secret.
      await (Buffer.isBuffer(message) && /[\r\n]/.test(message.toString('latin1')) ? live.guest() : live.settled());
      // A wake or a snapshot takes a while, in which someone may have taken control.
      const refusal = refusalOf(live.rig, caller, true);
      if (refusal) throw refusal;
    } catch (error) {
      if (error instanceof RigyardError)
        Object.assign(sum, { refusedBytes: sum.refusedBytes + bytes, code: error.code });
      throw error;
    }
    scope.signal.throwIfAborted();
    sum.bytes += bytes;
    if (heldResize) await view.input(heldResize);
    heldResize = undefined;
    await view.input(message);
  };

  let guest: Guest | undefined;
  let current: Promise<View> | undefined;
  const open = async (): Promise<View> => {
    const mayMutate = refusalOf(live.rig, caller, true) === undefined;
    guest = await live.guest();
    const view = await definition.open(params, { guest, signal: scope.signal, mayMutate });
    if (lastResize && mayMutate) await view.input(lastResize);
    return view;
  };
  try {
    // After a rewind it goes on with the new machine.
    for (let first = true; first || (guest && live.connection.hasLeft(guest)); first = false) {
      const view = await (current = open());
      if (first) viewer.opened(async (message) => admit(await (current ?? view), message));
      else if (definition.blank) await viewer.show(definition.blank, scope.signal);
      try {
        for await (const output of view.output) await viewer.show(output, scope.signal);
      } catch (error) {
        await live.connection.reconnectsAfter(error, guest);
        if (!guest || !live.connection.hasLeft(guest)) throw error;
      }
    }
    if (scope.signal.reason instanceof HibernationError) throw scope.signal.reason;
  } catch (error) {
    if (!viewer.signal.aborted) throw await explainFailure(live, guest, error, scope.signal);
  } finally {
    scope.abort(new RigyardError('cancelled', 'The view has ended.'));
    cancelFlush?.();
    await live.mailbox.sendThroughOutage({ type: 'CloseView', caller, data: { view_id } });
  }
}
