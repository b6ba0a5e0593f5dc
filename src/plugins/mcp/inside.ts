import type { TokenInfo } from '../../client/index.js';
import type { Surface } from '../../plugin/index.js';
import { type Catalogue, catalogueOf } from './catalogue.js';
import type { Yard } from './yard.js';

/** An agent that runs in a rig has a terminal already. It must not fork, rewind or close the rig that holds it in. */
const SURFACES = ['browser', 'computer'];

/** The tools of a coding agent that runs inside a rig. */
export function catalogueInside(all: readonly Surface[]): Catalogue {
  const { tools, surfaces } = catalogueOf(
    all.filter(({ name }) => SURFACES.includes(name)),
    false,
  );
  const offered = ['rig_ask', ...surfaces.map(({ tool }) => tool)];
  return { surfaces, tools: tools.filter(({ name }) => offered.includes(name)) };
}

/** The rigs that it opens are as private and as enclosed as its own, and stand beside that one. */
export function yardInside(yard: Yard, { slot, backend }: NonNullable<TokenInfo['inside']>): Yard {
  return {
    ...yard,
    open: (request) => yard.open({ ...request, slot: request.slot ?? slot, backend, private: true }),
    showsAsks: true,
    rescues: async () => [],
  };
}
