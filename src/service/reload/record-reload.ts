import { isLive } from '../../actors/rig/rig.js';
import { RigyardError } from '../../protocol/errors.js';
import type { PluginDescription } from '../../protocol/plugins.js';
import { DEFAULT_WORKSPACE, type Principal } from '../../protocol/principal.js';
import type { Actors } from '../create-actors.js';
import type { CustomImages } from '../images/images.js';

type Parts = Pick<Actors, 'workspaces' | 'plugins' | 'lives'> & { images: CustomImages };

const machineryOf = (plugins: readonly PluginDescription[]): string[] =>
  plugins.flatMap(({ surfaces, backends }) => [...surfaces.map(({ name }) => name), ...backends]);

export async function noteReload(parts: Parts, caller: Principal, next: readonly PluginDescription[]): Promise<void> {
  const { workspaces, images, plugins, lives } = parts;
  if (images.tasks.busy) throw new RigyardError('busy', 'A pull or an import is under way. Reload when it has ended.');
  const lost = machineryOf(plugins.all.map(({ description }) => description)).filter(
    (name) => !machineryOf(next).includes(name),
  );
  for (const { id, state, spec } of lives.rigs()) {
    const needed = [spec.surface, spec.backend].find((name) => lost.includes(name));
    if (needed && isLive(state))
      throw new RigyardError('busy', `${id} needs ${needed}, which no plugin would provide any more. Close it first.`);
  }
  await workspaces.send(caller, DEFAULT_WORKSPACE, { type: 'RecordReload', plugins: next.map(({ name }) => name) });
}
