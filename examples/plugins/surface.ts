import { defineAction, definePlugin, defineSurface, z } from 'rigyard/plugin';

const count = defineAction({
  description: "Add one to this rig's tally",
  input: z.object({}),
  mutates: true,
  record: () => ({}),
  async run(_input, { guest, signal }) {
    const tally = await guest.call('driver', { name: 'tally', request: {} }, z.object({ tally: z.int() }), { signal });
    return { summary: `The tally is ${tally.tally}.`, fields: tally };
  },
});

const tally = defineSurface({
  name: 'tally',
  tool: { name: 'tally_use', description: 'Count in a machine of its own.' },
  limits: { memory: '256MB' },
  settings: z.object({}),
  image: () => ({ name: 'tally', packages: [], env: { PATH: '/usr/bin:/bin' }, workdir: '/', warmUp: [] }),
  actions: { count },
  views: {},
});

export default definePlugin({
  name: 'tally',
  description: 'A surface with a driver in its guest',
  provide: () => ({ surfaces: [tally], guestFolder: `${import.meta.dirname}/guest` }),
});
