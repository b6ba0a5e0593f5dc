import { evolve, initialRig, isFirstEvent } from '../actors/rig/evolve.js';
import type { Rig } from '../actors/rig/rig.js';
import { rigOfStream } from '../events/streams.js';
import { isOver } from '../protocol/rig.js';
import type { Projection } from './projector.js';

/** The rigs that are not over, oldest first. */
export const rigList: Projection<readonly Rig[]> = {
  name: 'rig-list.7',
  initial: [],
  apply(rigs, event) {
    const id = rigOfStream(event.stream);
    if (id === null) return rigs;
    if (event.version === 1) return isFirstEvent(event) ? [...rigs, initialRig(id, event)] : rigs;
    const index = rigs.findIndex((rig) => rig.id === id);
    const before = rigs[index];
    if (!before) return rigs;
    const rig = evolve(before, event);
    return isOver(rig.state) ? rigs.toSpliced(index, 1) : rigs.with(index, rig);
  },
};
