import { definePlugin } from 'rigyard/plugin';

export default definePlugin({
  name: 'plain',
  description: 'The live rigs, as plain text',
  provide: () => ({
    fronts: [
      {
        path: '/rigs.txt',
        summary: 'A line for each rig that the caller can see',
        async serve(_request, response, { yard }) {
          const lines = (await yard.rigs()).map(({ id, state }) => `${id} ${state}\n`);
          response.writeHead(200, { 'content-type': 'text/plain' }).end(lines.join(''));
        },
      },
    ],
  }),
});
