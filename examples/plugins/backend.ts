import { definePlugin } from 'rigyard/plugin';

export default definePlugin({
  name: 'gentle',
  description: 'A shell on the host, at a low priority',
  provide: () => ({
    backends: [
      {
        name: 'gentle',
        enclosure: 'none',
        check: () => ({ available: true, detail: 'it needs only nice' }),
        command: ({ agent }) => ['nice', '-n', '19', ...agent],
      },
    ],
  }),
});
