import { definePlugin } from 'rigyard/plugin';

export default definePlugin({
  name: 'careful',
  description: 'Guards two files',
  provide: () => ({
    hooks: [
      {
        actions: ['write_file'],
        after: ['approvals'],
        decide({ input, caller }) {
          if (caller.kind === 'person') return { allow: true };
          if (String(input.path).endsWith('LICENSE')) return { refuse: 'the licence stays as it is.' };
          return String(input.path).endsWith('.env') ? { ask: `May ${caller.name} write an .env file?` } : undefined;
        },
      },
    ],
  }),
});
