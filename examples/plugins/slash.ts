import { definePlugin } from 'rigyard/plugin';

export default definePlugin({
  name: 'tidy',
  description: 'Closes the rigs that a person picks',
  provide: ({ asks }) => ({
    slash: {
      tidy: {
        description: 'Pick other rigs to close',
        async run(_text, { rig, yard, caller, signal }) {
          const others = (await yard.rigs()).map(({ id }) => id).filter((id) => id !== rig);
          if (!rig || others.length === 0) return 'Run it in one of several rigs.';
          const picked = (await asks.pickSeveral(rig, 'Close which?', others, { person: caller.name, signal })) ?? [];
          for (const id of picked) await yard.rig(id).close();
          return `Closed ${picked.length}.`;
        },
      },
    },
  }),
});
