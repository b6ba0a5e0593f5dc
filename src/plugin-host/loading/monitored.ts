// What plugins provide, as the server gets it: each call passes through its plugin's monitor.
import type { PluginHook } from '../../actors/actions/policies.js';
import type { Action, ActionContext, ActionResult } from '../../plugin/action.js';
import type { PluginBackend } from '../../plugin/backend.js';
import type { Surface } from '../../plugin/surface.js';
import { messageOf, parseInput } from '../../protocol/errors.js';
import type { PluginMonitor } from '../monitor.js';
import type { LoadedPlugin } from '../loaded-plugin.js';
import { ruling } from './shapes.js';

function actionsIn(monitor: PluginMonitor, actions: Record<string, Action> = {}): Record<string, Action> {
  const monitored = Object.entries(actions).map(([name, action]): [string, Action] => {
    const call = (context: ActionContext, work: () => Promise<ActionResult>): Promise<ActionResult> =>
      monitor.call(
        `the action ${name}`,
        async () => {
          const result = await work();
          if (typeof result?.summary !== 'string') throw new Error("The action's run must return { summary, fields }.");
          return result;
        },
        { cancelled: context.signal },
      );
    const run: Action['run'] = (input, context) => call(context, () => action.run(input, context));
    const own = action.resume?.bind(action);
    const resume: Action['resume'] = own && ((resumed, context) => call(context, () => own(resumed, context)));
    return [name, { ...action, run, resume }];
  });
  return Object.fromEntries(monitored);
}

/** Each with the actions that other plugins add to it. */
export function surfacesOf(plugins: readonly LoadedPlugin[]): Surface[] {
  return plugins.flatMap(({ provided, monitor }) =>
    (provided.surfaces ?? []).map((surface): Surface => {
      const added = plugins.map((other) => actionsIn(other.monitor, other.provided.actions?.[surface.name]));
      const setUp = surface.setUp?.bind(surface);
      return {
        ...surface,
        actions: Object.assign(actionsIn(monitor, surface.actions), ...added),
        setUp:
          setUp && ((context) => monitor.call('setting up a rig', () => setUp(context), { cancelled: context.signal })),
      };
    }),
  );
}

export function backendsIn({ provided, monitor }: LoadedPlugin): PluginBackend[] {
  return (provided.backends ?? []).map((backend): PluginBackend => {
    const what = `the backend ${backend.name}`;
    const optional = (method: 'freeze' | 'thaw' | 'release'): PluginBackend['freeze'] =>
      backend[method] && ((machine) => monitor.call(what, () => backend[method]?.(machine)));
    const broken = (error: unknown) => ({
      available: false,
      detail: messageOf(error),
      fix: `Fix the plugin ${monitor.name}.`,
    });
    return {
      name: backend.name,
      enclosure: backend.enclosure,
      check: () => monitor.call(what, () => backend.check()).catch(broken),
      command: (plan) => monitor.call(what, () => backend.command(plan)),
      freeze: optional('freeze'),
      thaw: optional('thaw'),
      release: optional('release'),
    };
  });
}

/** A policy that has failed to start refuses all that it hooks. */
export function hooksIn({ provided, monitor }: LoadedPlugin): PluginHook[] {
  return (provided.hooks ?? []).map((hook) => ({
    ...hook,
    plugin: monitor.name,
    decide: (attempt) =>
      monitor.call(
        `its hook on ${attempt.action}`,
        async () => {
          if (monitor.failedToStart) throw new Error('The plugin has failed to start.');
          return parseInput(ruling, await hook.decide(attempt), ['its ruling']);
        },
        { mayRefuse: false, cancelled: attempt.signal },
      ),
  }));
}
