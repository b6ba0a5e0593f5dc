import { definePlugin } from 'rigyard/plugin';

export default definePlugin({
  name: 'handy',
  description: 'A command, and an option for another',
  provide: () => ({
    commands: {
      count: {
        description: 'count the live rigs',
        arguments: '[surface]',
        async run([surface], _flags, cli) {
          using server = await cli.connect();
          const rigs = await server.yard.rigs();
          await cli.print(`${rigs.filter((rig) => rig.surface === (surface ?? rig.surface)).length}`);
        },
      },
    },
    options: { open: [{ flags: '--small', description: 'with 256MB', apply: () => ({ memory: '256MB' }) }] },
  }),
});
