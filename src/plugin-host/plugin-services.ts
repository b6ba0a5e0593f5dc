import { z } from 'zod';
import type { ActionsUnderWay } from '../actors/actions/actions-under-way.js';
import { askAndWait } from '../actors/asks/asking.js';
import type { Core } from '../actors/core.js';
import type { Expiry } from '../actors/host/expiry.js';
import type { LiveRig } from '../actors/rig/live-rig.js';
import type { LiveRigs } from '../actors/rig/live-rigs.js';
import type { ProjectionStore } from '../events/store/store.js';
import type { AskOptions, Lifetime, Services } from '../plugin/services.js';
import { AbortScope } from '../protocol/abort.js';
import type { AskInfo, Question } from '../protocol/asks.js';
import { parseInput, RigyardError } from '../protocol/errors.js';
import { label } from '../protocol/fields.js';
import { LIMITS } from '../protocol/limits.js';
import type { Sessions } from '../service/access/sessions.js';
import type { LiveServices, LoadedPlugin, PluginHost } from './loaded-plugin.js';
import { authorOfPlugin, pluginEvents } from './plugin-events.js';
import type { WakeUps } from './wake-ups.js';

export interface ServerParts {
  core: Core;
  projections: ProjectionStore;
  lives: LiveRigs;
  underWay: ActionsUnderWay;
  sessions: Sessions;
  expiry: Expiry;
  host: PluginHost;
  warn(message: string): void;
  stopping: AbortSignal;
  eventTypes: readonly string[];
}

const picker = z.object({
  question: z.string().trim().min(1).max(LIMITS.askChars),
  choices: z.array(label).min(1).max(LIMITS.pickerChoices).nullable(),
});

/** The real services of one plugin. */
export function servicesOf(plugin: LoadedPlugin, wakeUps: WakeUps, parts: ServerParts): LiveServices {
  const { core, lives, underWay, sessions, host, stopping } = parts;
  const { definition, monitor } = plugin;
  const { name } = definition;
  let token: string | undefined;

  function live(id: string): LiveRig {
    const found = lives.get(id);
    if (!found) throw new RigyardError('rig_closed', `There is no live rig ${id.slice(0, 100)}.`);
    return found;
  }

  async function ask(
    rig: string,
    given: { question: string; choices: readonly string[] | null; several?: true },
    { person, signal }: AskOptions = {},
  ): Promise<AskInfo> {
    const { question, choices } = parseInput(picker, given);
    const wanted: Question = {
      topic: 'plugin',
      question,
      reason: null,
      choices: choices && [...new Set(choices)],
      several: given.several,
      allow: [],
      person: person ?? null,
    };
    using scope = new AbortScope(signal, stopping);
    return await askAndWait(live(rig).mailbox, authorOfPlugin(name), wanted, scope.signal);
  }

  /** The scope lasts until it aborts. */
  function ownedBy(owner: AbortSignal | undefined): AbortScope {
    const scope = new AbortScope(owner, stopping);
    scope.signal.addEventListener('abort', () => scope[Symbol.dispose]());
    return scope;
  }

  const folder = async (
    lifetime: Lifetime,
    owner?: Parameters<PluginHost['folders']['obtain']>[1],
  ): Promise<string> => {
    if (!definition.keeps?.[lifetime])
      throw new Error(`To use this folder, the plugin has to say what it keeps there, under keeps.${lifetime}.`);
    return host.folders.obtain(name, owner);
  };

  const files: Services['files'] = {
    watch: (path, report, { owner } = {}) =>
      host.watch(
        path,
        (...change) => monitor.attempt('a watch', () => report(...change)),
        (error) => monitor.fault('a watch', error),
        ownedBy(owner).signal,
      ),
  };

  return {
    secrets: { get: (secret) => plugin.secrets.get(secret) },
    server: {
      yard: (given) => host.yard(given ?? (token ??= sessions.ofPlugin(name))),
      surfaces: () => [...core.surfaces.values()].map((surface) => surface.definition),
      eventTypes: () => parts.eventTypes,
      version: () => host.version,
      stopping: () => stopping,
      warn: (message) => parts.warn(`${name}: ${message}`),
    },
    events: pluginEvents(plugin, { ...core, ...parts }),
    asks: {
      text: async (rig, question, options) => (await ask(rig, { question, choices: null }, options)).answer,
      pickOne: async (rig, question, choices, options) => (await ask(rig, { question, choices }, options)).answer,
      pickSeveral: async (rig, question, choices, options) =>
        (await ask(rig, { question, choices, several: true }, options)).picked ?? null,
    },
    clock: {
      now: () => core.clock.now(),
      wakeAt: (...wakeUp) => wakeUps.set(...wakeUp),
      cancel: (...wakeUp) => wakeUps.cancel(...wakeUp),
    },
    actions: {
      progress: (action, text) => underWay.running.get(action)?.progress(text),
      output: async (action, text) => underWay.running.get(action)?.output(text),
      supersede: (action, successor) => underWay.running.get(action)?.supersede(name, successor) ?? false,
    },
    processes: {
      spawn(argv, { owner, ...options } = {}) {
        const scope = ownedBy(owner);
        return host.spawn(argv, options, scope.signal).once('close', () => scope[Symbol.dispose]());
      },
      ofRig: (rig) => lives.get(rig)?.ending ?? AbortSignal.abort(),
    },
    files,
    data: {
      ofRig: async (rig) => folder('rig', { rig: live(rig).rig.id }),
      ofConversation: ({ workspace, conversation }) => folder('conversation', { workspace, conversation }),
      forGood: () => folder('for_good'),
    },
  };
}
