import { z } from 'zod';
import { bytesOf, errnoOf } from '../../../plugin/guest-side.js';
import { defineAction, RigyardError, sendBody } from '../../../plugin/index.js';
import { streaming } from '../file-transfer.js';
import { sftp } from './exec.js';

const port_connect = defineAction({
  description: 'Stream one TCP connection to a port of the rig. Empty output says that it is open.',
  mutates: true,
  streamOnly: true,
  streamsArchive: true,
  input: z.object({ port: z.number().int().min(1).max(65_535) }),
  record: (input) => input,
  async run({ port }, context) {
    const { guest, signal } = context;
    using stream = guest.open('port.connect', { port }, signal);
    await stream.readMessage().catch((error: unknown) => {
      if (errnoOf(error) !== 'ECONNREFUSED') throw error;
      throw new RigyardError('not_found', `port: nothing in the rig listens on ${port}.`);
    });
    await streaming(context).output('stdout', Buffer.alloc(0), signal);
    sendBody(stream, streaming(context).input).catch(() => stream.close());
    let size = 0;
    for await (const bytes of bytesOf(stream)) {
      size += bytes.length;
      await streaming(context).output('stdout', bytes, signal);
    }
    return {
      summary: `The connection has ended, after ${size} bytes from the rig.`,
      fields: { size },
      record: { size },
    };
  },
});

/** What SSH needs beside commands and terminals. */
export const sshActions = { sftp, port_connect };
