import { createHash } from 'node:crypto';
import type { Attempt, Hook, Ruling } from '../../plugin/hook.js';
import { AbortScope } from '../../protocol/abort.js';
import { forbidden, RigyardError } from '../../protocol/errors.js';
import { LIMITS } from '../../protocol/limits.js';
import { authorOf, type Principal, SERVER } from '../../protocol/principal.js';
import type { RigStatus } from '../../protocol/rig.js';
import { askIn, openAsk, settledAsk } from '../asks/asking.js';
import { approvalQuestion } from '../asks/decide.js';
import type { Clock } from '../host/clock.js';
import type { LiveRig } from '../rig/live-rig.js';
import type { Rig } from '../rig/rig.js';

/** MCP clients commonly give up after 60 s. */
const PATIENCE_MS = 25_000;

export type AttemptedAction = Pick<Attempt, 'action' | 'input' | 'recorded' | 'mutates'>;
export type PluginHook = Hook & { plugin: string };

type PolicyAsk = { plugin: string; ask: string; person?: string };

interface PolicyContext {
  live: LiveRig;
  caller: Principal;
  signal: AbortSignal;
  /** The caller can wait for as long as a person takes to answer. */
  patient: boolean;
}

export const hooksInto = ({ actions }: Pick<Hook, 'actions'>, action: string): boolean =>
  actions === '*' || actions.includes(action);

/** Asks the plugins' hooks about each action, and puts their questions to a person. */
export class Policies {
  /** For each rig, the asks whose callers were told to try again, by attempted action. One yes allows one action. */
  private readonly asked = new WeakMap<LiveRig, Map<string, string>>();

  /** The hooks are in their order. */
  constructor(
    private readonly hooks: readonly PluginHook[],
    private readonly clock: Clock,
    private readonly describe: (rig: Rig) => RigStatus,
  ) {}

  /** Why that caller may not do all of these: an action, and its steps. */
  async refusal(trial: PolicyContext, all: readonly AttemptedAction[]): Promise<RigyardError | undefined> {
    const { live, caller, signal } = trial;
    if (this.hooks.length === 0 || caller === SERVER) return undefined;
    const asks = await this.consult(live.rig, caller, all, signal);
    if (asks instanceof RigyardError) return asks;
    const gist = JSON.stringify([authorOf(caller), all.map(({ action, input }) => [action, input])]);
    const keyOf = (ask: object, index: number): string =>
      createHash('sha256')
        .update(gist)
        .update(JSON.stringify([index, ask]))
        .digest('hex');
    return asks.length === 0
      ? undefined
      : this.confirm(trial, new Map(asks.map((ask, index) => [keyOf(ask, index), ask])));
  }

  /**
   * Like `refusal`, for the saved work of a rig that is gone. No ask can be opened there, so an ask passes only if it
   * is for the calling person.
   */
  async refusalWithoutRig(
    rig: Rig,
    caller: Principal,
    tried: AttemptedAction,
    signal: AbortSignal,
  ): Promise<RigyardError | undefined> {
    const asks = await this.consult(rig, caller, [tried], signal);
    if (asks instanceof RigyardError) return asks;
    const open = asks.find(({ person = caller.name }) => caller.kind !== 'person' || person !== caller.name);
    return (
      open &&
      forbidden(
        `The policy ${open.plugin} asks before ${tried.action}, but the rig is gone, so no one can be asked. ${open.person ?? 'A person'} can do it in your place.`,
      )
    );
  }

  /** Returns the first refusal, or else what the hooks want asked. */
  private async consult(
    rig: Rig,
    caller: Principal,
    all: readonly AttemptedAction[],
    signal: AbortSignal,
  ): Promise<RigyardError | PolicyAsk[]> {
    const asks: PolicyAsk[] = [];
    for (const tried of all) {
      for (const hook of this.hooks.filter((each) => hooksInto(each, tried.action))) {
        const ruling = await this.rule(hook, { ...tried, caller, rig: this.describe(rig), signal });
        if (!ruling) continue;
        if ('refuse' in ruling) return forbidden(`The policy ${hook.plugin} refuses ${tried.action}: ${ruling.refuse}`);
        if ('allow' in ruling) break;
        asks.push({ plugin: hook.plugin, ...ruling });
      }
    }
    return asks;
  }

  private async rule(hook: PluginHook, attempt: Attempt): Promise<Ruling> {
    try {
      return await hook.decide(attempt);
    } catch {
      // The plugin's ledger has recorded the error.
      return { refuse: 'its hook has failed. An admin finds the fault on the admin page.' };
    }
  }

  private async confirm(
    { live, caller, signal, patient }: PolicyContext,
    asks: ReadonlyMap<string, PolicyAsk>,
  ): Promise<RigyardError | undefined> {
    const { mailbox } = live;
    const asked = this.asked.get(live) ?? new Map<string, string>();
    this.asked.set(live, asked);
    for (const [key, id] of asked) if (!live.rig.asks.some((ask) => ask.id === id)) asked.delete(key);
    using patience = new AbortScope(signal);
    if (!patient) patience.defer(this.clock.after(PATIENCE_MS, () => patience.abort(undefined)));

    for (const [key, { plugin, ask, person = null }] of asks) {
      const question = approvalQuestion('policy', ask.slice(0, LIMITS.askChars), person);
      const id = asked.get(key) ?? (await openAsk(mailbox, authorOf(caller), question)).ask.id;
      asked.set(key, id);
      await settledAsk(mailbox, id, patience.signal);
      if (patient && signal.aborted) await mailbox.send({ type: 'WithdrawAsk', id });
      const { state, answer, answered_by } = askIn(mailbox.rig, id);
      if (state === 'pending') {
        const wait = `${id} waits for ${person ?? 'a person'} to confirm, in the console or with \`rigyard asks\``;
        return new RigyardError('unavailable', `Nothing was done yet: ${wait}. Then make the same call again.`);
      }
      if (answer === 'yes') continue;
      for (const each of asks.keys()) asked.delete(each);
      return forbidden(
        `The policy ${plugin} asked first, and ${answered_by ? `${answered_by.name} said no` : 'got no answer'}.`,
      );
    }
    // Of two calls that waited on one ask, the second needs its own.
    const isFirst = [...asks.keys()].map((key) => asked.delete(key)).every(Boolean);
    return isFirst ? undefined : this.confirm({ live, caller, signal, patient }, asks);
  }
}
