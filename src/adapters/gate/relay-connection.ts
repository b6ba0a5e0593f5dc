import type { Socket } from 'node:net';
import { Transform } from 'node:stream';
import type { RefusalReason } from '../../protocol/egress.js';
import { closeAfter, reset, splice } from '../link/splice.js';
import { isFor } from './addressing.js';
import { readFirstBytes } from './first-bytes.js';
import { refuseClient } from './refuse-client.js';
import { type AllowedConnection, relayPlainRequests, relaySecureRequests } from './relay-requests.js';
import { isLoopback } from './routes.js';
import { type Sniffed, sniff } from './sniff.js';

/** A client that waits for a greeting gets none from a host that has rules for requests. */
const FIRST_REQUEST_MS = 10_000;

/** Passes bytes that showed nothing yet, and cuts them off if they turn out to be a request after all. */
function relayWatching(allowed: AllowedConnection, server: Socket): void {
  const { client, target } = allowed;
  let seen: Buffer | undefined = Buffer.alloc(0);
  const watch = new Transform({
    transform(bytes: Buffer, _encoding, done) {
      if (!seen) return done(null, bytes);
      const opening = sniff((seen = Buffer.concat([seen, bytes])));
      if (opening.kind !== 'unsure' && opening.kind !== 'incomplete') seen = undefined;
      if (opening.kind !== 'http' && isFor(target, opening)) return done(null, bytes);
      allowed.refuse('wrong_name');
      reset(client);
    },
  });
  client.pipe(watch).pipe(server).pipe(client);
  closeAfter(client, server);
  closeAfter(server, client);
}

/** Some servers speak first, so the client hears the server until its own first bytes show what it speaks. */
async function readOpening({ client }: AllowedConnection, server: Socket): Promise<Sniffed> {
  const dropClient = (): void => reset(client);
  server.once('close', dropClient).pipe(client);
  const opening = await readFirstBytes(client);
  server.off('close', dropClient).unpipe(client);
  return opening;
}

/** Carries a connection to its server, once its first bytes show that they are meant for the host that was allowed. */
export async function relayConnection(allowed: AllowedConnection, server: Socket): Promise<void> {
  const { client, target, terms, route } = allowed;
  const endsTls = terms.hasCredential || terms.isByRequest;
  // Each port of the host's loopback was granted as a whole, whatever it is called.
  if (isLoopback(target.host) && !endsTls) return splice(client, server);

  const expectsHttp = isLoopback(target.host) || terms.isByRequest;
  const opening = await (expectsHttp
    ? readFirstBytes(client, terms.isByRequest ? FIRST_REQUEST_MS : undefined)
    : readOpening(allowed, server));
  if (client.destroyed) return reset(server);
  const refuse = (reason: RefusalReason): Promise<void> => {
    server.destroy();
    return refuseClient(client, allowed.refuse(reason));
  };
  const isForwarded = 'proxy' in route && !route.tunnels;

  if (opening.kind === 'http') {
    client.once('close', () => server.destroy());
    // Otherwise the client may have had the server's own greeting already.
    return relayPlainRequests(allowed, server, opening.h2 === true && expectsHttp && !isForwarded);
  }
  // A proxy that forwards would take these bytes as its own instructions.
  if (!isFor(target, opening) || isForwarded) return refuse('wrong_name');
  if (opening.kind === 'tls' && endsTls) {
    client.once('close', () => server.destroy());
    // A client that dials an address sends no name.
    const name = target.host === 'localhost' && opening.name !== 'localhost' ? '127.0.0.1' : target.host;
    return relaySecureRequests(allowed, server, name, opening.protocols);
  }
  if (terms.isByRequest) {
    // A browser opens connections that it may never use.
    if (client.readableLength > 0 || server.bytesRead > 0) return refuse('not_http');
    server.destroy();
    return reset(client);
  }
  if (opening.kind === 'tls' || opening.kind === 'other') splice(client, server);
  else relayWatching(allowed, server);
}
