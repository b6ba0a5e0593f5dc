// Makes one call to libvirt, and prints its fault, if any, as JSON.
// Usage: call-program.js probe|suspend|resume|destroy URI [DOMAIN]
import { messageOf } from '../../protocol/errors.js';
import { MissingBindings, PAUSED, withDaemon, withDomain } from './bindings.js';

const [verb, uri = '', name = ''] = process.argv.slice(2);

const CALLS = {
  probe: () => withDaemon(uri, async () => {}),
  suspend: () => withDomain(uri, name, (domain) => domain.suspend()),
  // libvirt refuses to resume one that runs.
  resume: () => withDomain(uri, name, async (domain) => (await domain.getInfo()).state === PAUSED && domain.resume()),
  destroy: () => withDomain(uri, name, (domain) => domain.destroy()),
};
export type Verb = keyof typeof CALLS;

await CALLS[verb as Verb]().catch((error: unknown) =>
  console.log(JSON.stringify({ in: error instanceof MissingBindings ? 'bindings' : 'daemon', why: messageOf(error) })),
);
