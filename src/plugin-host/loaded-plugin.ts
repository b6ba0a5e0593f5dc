import type { Expiry } from '../actors/host/expiry.js';
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import type { PluginHook } from '../actors/actions/policies.js';
import type { Rigyard } from '../client/rigyard.js';
import type { Scope } from '../events/store/store.js';
import type { Plugin, Provided } from '../plugin/plugin.js';
import type { Services } from '../plugin/services.js';
import type { Finding, PluginDescription } from '../protocol/plugins.js';
import type { PluginMonitor } from './monitor.js';

/** Those that need a server. */
export type LiveServices = Omit<Services, 'settings'>;

export interface LoadedPlugin {
  definition: Plugin;
  description: PluginDescription;
  provided: Provided;
  monitor: PluginMonitor;
  secrets: ReadonlyMap<string, string>;
  /** Puts these behind the services that it was handed. */
  bind(services: LiveServices): void;
}

export interface PluginSet {
  plugins: readonly LoadedPlugin[];
  /** In their order. */
  hooks: readonly PluginHook[];
  findings: readonly Finding[];
}

/** The folders of all plugins. */
export interface PluginFolders {
  /** With no owner, the one that is kept for good. */
  obtain(plugin: string, owner?: { rig: string } | Scope): Promise<string>;
  bytes(plugin: string): Promise<number>;
  /** Removes those that have outlived their rig or conversation. */
  sweep(live: () => readonly ({ id: string } & Scope)[], expiry: Expiry): Promise<void>;
}

/** What plugins' services need of the host. */
export interface PluginHost {
  folders: PluginFolders;
  version: string;
  yard(token: string): Rigyard;
  spawn(
    argv: readonly string[],
    options: { cwd?: string; env?: NodeJS.ProcessEnv },
    owner: AbortSignal,
  ): ChildProcessWithoutNullStreams;
  watch(
    path: string,
    report: Parameters<Services['files']['watch']>[1],
    fault: (error: unknown) => void,
    owner: AbortSignal,
  ): Promise<void>;
}
