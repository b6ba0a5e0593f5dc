import { defineAction, definePlugin, sendBody, z } from 'rigyard/plugin';

const kernel = defineAction({
  description: 'Say which kernel the rig runs',
  input: z.object({}),
  mutates: false,
  record: () => ({}),
  async run(_input, { guest, signal }) {
    using stream = guest.open('exec', { argv: ['uname', '-s'] }, signal);
    await sendBody(stream, []);
    let text = '';
    for await (const item of stream) if (item.channel !== 'message' && text.length < 200) text += item.bytes;
    return { summary: 'The guest has answered.', guestTexts: [{ label: 'kernel', text }], fields: { kernel: text } };
  },
});

export default definePlugin({
  name: 'kernel',
  description: 'Adds an action to terminals and desktops',
  provide: () => ({ actions: { terminal: { kernel }, computer: { kernel } } }),
});
