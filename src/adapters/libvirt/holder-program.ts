// Stands for a domain under its keeper: creates it, prints its console, ends when it ends, and ends it on SIGTERM.
// The first to connect to descriptor 3 is told why it was not created, or nothing once it runs.
// Usage: holder-program.js URI DOMAIN XML_FILE CONSOLE_SOCKET
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '../../protocol/errors.js';
import { withDaemon, withDomain } from './bindings.js';
import { endDomain } from './domain-process.js';

const LISTENER_FD = 3;
/** A daemon that hangs must not keep a domain past its deadline. */
const DESTROY_MS = 30_000;

const [uri = '', name = '', xmlFile = '', consoleSocket = ''] = process.argv.slice(2);
const stopped = new Promise((resolve) => process.on('SIGTERM', resolve));

const xml = await readFile(xmlFile, 'utf8');
const fault = await withDaemon(uri, (daemon) => daemon.domainCreateXML(xml)).then(() => '', messageOf);
const listener = createServer((socket) => {
  // The server may have given up meanwhile.
  socket.on('error', () => {}).end(fault, () => listener.close());
}).listen({ fd: LISTENER_FD });

// However the console ends, QEMU has gone.
const over = fault
  ? once(listener, 'close')
  : pipeline(connect(consoleSocket), process.stdout, { end: false }).catch(() => {});
await Promise.race([over, stopped]);

const late = once(AbortSignal.timeout(DESTROY_MS), 'abort').then(() => Promise.reject(new Error('It did not answer.')));
await endDomain(name, () => Promise.race([withDomain(uri, name, (domain) => domain.destroy()), late]));
// An ordinary exit would wait for a call that hangs.
process.stdout.write('', () => process.kill(process.pid, 'SIGKILL'));
