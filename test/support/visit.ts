import { once } from 'node:events';
import { request as http } from 'node:http';
import { request as https } from 'node:https';
import { text } from 'node:stream/consumers';

export const ANY_DOMAIN_PORTS = '[ports]\nhttp_port = 0\nhttps_port = 0\n';

/** Every name is the host's loopback, as a line in /etc/hosts would have it. */
export const lookup = (_name, _options, done) => process.nextTick(done, null, [{ address: '127.0.0.1', family: 4 }]);

/** One request, as from a browser on the host. With `firstBytes` it does not wait for the end of the reply. */
export async function visit(url, { firstBytes = false, ...options } = {}) {
  const request = (url.startsWith('https') ? https : http)(url, { agent: false, lookup, ...options });
  const [reply] = await once(request.end(), 'response');
  const body = firstBytes ? String((await once(reply, 'data'))[0]) : await text(reply);
  request.destroy();
  return { status: reply.statusCode, headers: reply.headers, text: body };
}
