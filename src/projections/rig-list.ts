import { evolve, isFirstEvent, type Rig } from '../actors/rig/rig.js';
import { rigOfStream } from '../events/streams.js';
import { isOver } from '../protocol/rig.js';
import type { Projection } from './projector.js';

/** The rigs that are not over, oldest first. */
export const rigList: Projection<readonly Rig[]> = {
  name: 'rig-list.5',
  initial: [],
  apply(rigs, event) {
    const id = rigOfStream(event.stream);
    if (id === null) return rigs;
    if (event.version === 1) return isFirstEvent(event) ? [...rigs, evolve(undefined, event)] : rigs;
    const index = rigs.findIndex((rig) => rig.id === id);
    if (index < 0) return rigs;
    const rig = evolve(rigs[index], event);
    return isOver(rig.state) ? rigs.toSpliced(index, 1) : rigs.with(index, rig);
  },
};
