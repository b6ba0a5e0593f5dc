import { definePlugin, duration, z } from 'rigyard/plugin';

export default definePlugin({
  name: 'watchdog',
  description: 'Answers a command that hangs with a list of processes',
  settings: z.object({ patience: duration.prefault('5m').describe('How long a command may take') }),
  provide: ({ settings, events, clock, actions }) => ({
    wakeUps: { late: (action) => actions.supersede(action, { action: 'exec', command: 'echo It hung.; ps ax' }) },
    start: () =>
      events.follow(
        'commands',
        ({ type, at, data }) => {
          const action = String(data.action_id);
          if (type === 'ActionEnded') return clock.cancel('late', action);
          const isWatched = type === 'ActionStarted' && data.action === 'exec' && !data.supersedes;
          return isWatched && clock.wakeAt('late', action, Date.parse(at) + settings.patience);
        },
        { ownRigs: true },
      ),
  }),
});
