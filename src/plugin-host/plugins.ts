import { setMaxListeners } from 'node:events';
import type { Call, Role } from '../plugin/routes.js';
import { forbidden, RigyardError } from '../protocol/errors.js';
import type { PluginList } from '../protocol/plugins.js';
import { type Principal, ranksAtLeast } from '../protocol/principal.js';
import { may } from '../protocol/rights.js';
import type { LiveServices, LoadedPlugin, PluginSet } from './loaded-plugin.js';
import { eventTypesOf } from './plugin-events.js';
import { type ServerParts, servicesOf } from './plugin-services.js';
import { WakeUps } from './wake-ups.js';

const START_MS = 30_000;

/** For a test: any method of any service. */
export type Replacements = { [Name in keyof LiveServices]?: Partial<LiveServices[Name]> };

export function requireRole(caller: Principal, least: Role): void {
  if (ranksAtLeast(caller.role, least)) return;
  throw forbidden(`This needs the role ${least}, and ${caller.name} has the role ${caller.role}.`);
}

/** The plugins of a running server. */
export class Plugins {
  readonly all: readonly LoadedPlugin[];
  private readonly stopper = new AbortController();
  private readonly parts: ServerParts;
  private readonly wakeUps = new Map<LoadedPlugin, WakeUps>();

  constructor(
    private readonly set: PluginSet,
    parts: Omit<ServerParts, 'stopping' | 'eventTypes'>,
    replace: Replacements = {},
  ) {
    this.all = set.plugins;
    this.parts = { ...parts, stopping: this.stopper.signal, eventTypes: eventTypesOf(this.all) };
    setMaxListeners(0, this.stopper.signal);
    for (const plugin of this.all) {
      const wakeUps = new WakeUps(plugin, { ...parts.core, stopping: this.stopper.signal });
      const services = servicesOf(plugin, wakeUps, this.parts);
      for (const [name, methods] of Object.entries(replace)) Object.assign(Reflect.get(services, name), methods);
      plugin.monitor.log = parts.core.log;
      plugin.bind(services);
      this.wakeUps.set(plugin, wakeUps);
    }
  }

  async start(): Promise<void> {
    const { clock, lease, log } = this.parts.core;
    await this.tidy();
    for (const [plugin, wakeUps] of this.wakeUps) {
      const start = plugin.provided.start?.bind(plugin.provided);
      const inTime = (): Promise<unknown> =>
        new Promise((resolve, reject) => {
          const cancel = clock.after(START_MS, () => reject(new Error('It took more than 30s.')));
          Promise.resolve().then(start).then(resolve, reject).finally(cancel);
        });
      if (start && !(await plugin.monitor.attempt('its start', inTime))) plugin.monitor.failedToStart = true;
      await wakeUps.resume();
    }
    const unlisten = lease.onHeartbeat((beat) => {
      if (!beat?.members.some(({ state }) => state !== 'up')) return;
      for (const [{ provided }, wakeUps] of this.wakeUps)
        if (provided.wakeUps)
          wakeUps.resume().catch((err: unknown) => log.error({ err }, 'Wake-ups were not taken over'));
    });
    this.stopper.signal.addEventListener('abort', unlisten);
  }

  stop(): void {
    this.stopper.abort(new RigyardError('unavailable', 'The server is stopping.'));
  }

  /** Removes the folders that have outlived their owners. It never rejects. */
  tidy(): Promise<void> {
    const { host, lives, core, expiry } = this.parts;
    return host.folders
      .sweep(() => lives.rigs(), expiry)
      .catch((err: unknown) => core.log.error({ err }, "A plugin's folder could not be removed"));
  }

  async list(caller: Principal): Promise<PluginList> {
    // A path of the host is for those who keep it.
    const plugins = this.all.map(({ description }) =>
      may(caller, 'see_server') ? description : { ...description, source: '' },
    );
    if (!may(caller, 'see_server')) return { plugins, health: [], findings: [] };
    const { folders } = this.parts.host;
    const health = this.all.map(async ({ monitor }) => ({
      ...monitor.read(),
      kept_bytes: await folders.bytes(monitor.name),
    }));
    return { plugins, health: await Promise.all(health), findings: [...this.set.findings] };
  }

  async slash(typed: string, text: string, call: Call & { rig: string | undefined }): Promise<string> {
    const name = typed.trim().toLowerCase().replace(/^\//, '');
    for (const { provided, monitor } of this.all) {
      const command = Object.hasOwn(provided.slash ?? {}, name) && provided.slash?.[name];
      if (!command) continue;
      requireRole(call.caller, command.role ?? 'member');
      return monitor.call(`/${name}`, () => command.run(text, call));
    }
    throw new RigyardError('not_found', `There is no command /${name.slice(0, 100)}.`);
  }
}
