import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { endGroup, spawnGroup } from '../adapters/host/process-group.js';
import { DataFolders } from '../adapters/plugins/folders.js';
import { watchFiles } from '../adapters/plugins/watch-files.js';
import { Rigyard } from '../client/rigyard.js';
import type { PluginHost } from '../plugin-host/loaded-plugin.js';
import { inHome, type Places } from '../home/places.js';
import { VERSION } from './version.js';

export function pluginHost(places: Places, url: string): PluginHost {
  return {
    folders: new DataFolders(inHome(places, 'pluginData')),
    version: VERSION,
    yard: (token) => new Rigyard({ url, token }),
    spawn(argv, options, owner) {
      const child = spawnGroup(argv, ['pipe', 'pipe', 'pipe'], options);
      if (owner.aborted) endGroup(child);
      owner.addEventListener('abort', () => endGroup(child));
      return child as ChildProcessWithoutNullStreams;
    },
    watch: watchFiles,
  };
}
