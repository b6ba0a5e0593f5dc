import { spawn } from 'node:child_process';
import { generateKeyPairSync, randomBytes, verify } from 'node:crypto';
import { join } from 'node:path';
import { buffer, json } from 'node:stream/consumers';
import { scratch } from './folders.js';
import { git, repository } from './git.js';
import { httpsServer } from './outside.js';

const APP_ID = 1234;
const MAINTAINER = 'glpat-maintainer';
const keys = generateKeyPairSync('rsa', { modulusLength: 2048 });

function isAppJwt(authorization = '') {
  const [head, claims = '', signature = ''] = authorization.replace('Bearer ', '').split('.');
  if (!verify('sha256', Buffer.from(`${head}.${claims}`), keys.publicKey, Buffer.from(signature, 'base64url')))
    return false;
  const { iat, exp, iss } = JSON.parse(Buffer.from(claims, 'base64url'));
  const now = Date.now() / 1000;
  return iss === APP_ID && iat <= now && exp > now && exp <= now + 600;
}

/** The real `git http-backend` behind tokens, with the token APIs of GitHub Enterprise and GitLab. */
export async function standInForge({ tokenMs = 3_600_000 } = {}) {
  const root = scratch({
    'app.pem': keys.privateKey.export({ type: 'pkcs1', format: 'pem' }),
    maintainer: `\ufeff${MAINTAINER}\r\n`,
  });
  const source = repository();
  git(source, 'tag', 'v1');
  git(source, 'commit', '-qm', 'Second', '--allow-empty');
  for (const name of ['app', 'other']) git(root, 'clone', '-q', '--bare', source, `team/${name}.git`);
  const tokens = [{ token: 'personal-token-1', path: '*', write: true, expires: Infinity, revoked: false }];
  const mint = (path, write, expires) => {
    const made = {
      id: tokens.length,
      token: `minted-${randomBytes(12).toString('hex')}`,
      path,
      write,
      expires,
      revoked: false,
    };
    return (tokens.push(made), made);
  };
  const live = (token) => tokens.find((each) => each.token === token && !each.revoked && each.expires > Date.now());

  async function github(request, route) {
    if (!request.headers['user-agent']) return [403];
    if (route === 'DELETE /installation/token') {
      const token = live(request.headers.authorization.replace('Bearer ', ''));
      return token ? ((token.revoked = true), [204]) : [401];
    }
    if (!isAppJwt(request.headers.authorization)) return [401];
    if (route === 'GET /repos/team/renamed/installation') return [301];
    if (/^GET \/repos\/team\/\w+\/installation$/.test(route)) return [200, { id: 7 }];
    if (route !== 'POST /app/installations/7/access_tokens') return [404];
    const { repositories, permissions } = await json(request);
    const { token, expires } = mint(
      `team/${repositories.join()}`,
      permissions.contents === 'write',
      Date.now() + tokenMs,
    );
    return [201, { token, expires_at: new Date(expires).toISOString() }];
  }

  async function gitlab(request, route) {
    if (request.headers['private-token'] !== MAINTAINER) return [401];
    const [, method, name, id] = /^(\w+) \/projects\/team%2F(\w+)\/access_tokens(?:\/(\d+))?$/.exec(route) ?? [];
    if (id && !tokens[id]) return [404];
    if (id && method === 'GET') return [200, { revoked: tokens[id].revoked }];
    if (method === 'DELETE')
      return tokens[id].revoked || state.cannotRevoke ? [400] : ((tokens[id].revoked = true), [204]);
    if (method !== 'POST') return [404];
    const { scopes, access_level, expires_at } = await json(request);
    if (!/^\d{4}-\d\d-\d\d$/.test(expires_at) || Date.parse(expires_at) <= Date.now()) return [400];
    const made = mint(
      `team/${name}`,
      scopes.includes('write_repository') && access_level >= 30,
      Date.parse(expires_at),
    );
    return [201, { id: made.id, token: made.token, expires_at }];
  }

  async function backend(request, response) {
    const { pathname, search } = new URL(request.url, 'https://a.test');
    const token = live(atob(request.headers.authorization?.slice(6) ?? '').split(':')[1]);
    if (!token || state.lateTokens-- > 0)
      return response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
    const inScope = token.path === '*' || pathname.startsWith(`/${token.path}.git/`);
    if (!inScope || (request.url.includes('receive-pack') && !token.write)) return response.writeHead(403).end();
    const env = {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      REMOTE_USER: 'someone',
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers['content-type'],
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
      GIT_PROTOCOL: request.headers['git-protocol'],
    };
    const child = spawn('git', ['http-backend'], { env });
    request.pipe(child.stdin.on('error', () => {}));
    const output = await buffer(child.stdout);
    const end = output.indexOf('\r\n\r\n');
    const { Status = '200', ...headers } = Object.fromEntries(
      String(output.subarray(0, end))
        .split('\r\n')
        .map((line) => line.split(': ')),
    );
    // A careless forge.
    response
      .writeHead(Number.parseInt(Status), { ...headers, 'x-you-sent': request.headers.authorization })
      .end(output.subarray(end + 4));
  }

  /** `lateTokens` is how many requests find a good token unknown, and `limit` has the headers of a rate limit. */
  const state = { apiDown: false, cannotRevoke: false, lateTokens: 0, limit: undefined };
  const server = await httpsServer(async (request, response) => {
    const [, version, path] = /^\/api\/(v3|v4)(.*)$/.exec(request.url) ?? [];
    if (!version) return backend(request, response);
    if (state.limit) return response.writeHead(403, state.limit).end();
    const [status, body] = state.apiDown
      ? [503]
      : await (version === 'v3' ? github : gitlab)(request, `${request.method} ${path}`);
    response.writeHead(status).end(body && JSON.stringify(body));
  });
  const host = `a.test:${server.port}`;
  const table = `[forges."${host}"]\n`;
  return Object.assign(state, {
    host,
    tokens,
    requests: server.requests,
    url: (name = 'app') => `https://${host}/team/${name}.git`,
    folder: join(root, 'team/app.git'),
    head: (ref = 'main') => git(join(root, 'team/app.git'), 'rev-parse', ref).trim(),
    settings: {
      github: `${table}kind = "github"\napp_id = ${APP_ID}\nprivate_key_file = "${root}/app.pem"\n`,
      gitlab: `${table}kind = "gitlab"\ntoken_file = "${root}/maintainer"\n`,
    },
  });
}
