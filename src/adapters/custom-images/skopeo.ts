import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { Login } from '../../actors/images/image-store.js';
import { programOutput } from '../../plugin/programs.js';
import { forbidden, invalid, messageOf, RigyardError } from '../../protocol/errors.js';
import { THIS_HOST } from '../gate/routes.js';
import { tempFolder } from '../host/files.js';
import { type HostNetwork, PullProxy } from './pull-proxy.js';

const ANSWER = '--command-timeout=2m';
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$/;

const howToLogIn = (registry: string): string =>
  `under Admin → Images, or with \`rigyard image login ${registry} --username NAME\``;

function explain(error: unknown, registry: string, login: Login | undefined, { failure }: PullProxy): unknown {
  if (error instanceof RigyardError) return error;
  const said = /msg="(.*)"\s*$/s.exec(messageOf(error))?.[1]?.replaceAll('\\"', '"') ?? messageOf(error);
  if (/toomanyrequests|too many requests/i.test(said)) {
    const fix = login ? 'Try again later' : `Try again later, or add a login ${howToLogIn(registry)}`;
    return new RigyardError('unavailable', `${registry} refused the pull because of its rate limit. ${fix}.`);
  }
  // A registry may refuse the token for a pull with a bare status.
  if (/unauthorized|authentication required|(?<!permission )denied|invalid username|\b403 \(?forbidden/i.test(said)) {
    const fix = login
      ? `It refused the login of ${login.username}`
      : `If it is private, add a login ${howToLogIn(registry)}`;
    return forbidden(`${registry} does not have that image, or refuses access to it. ${fix}.`);
  }
  if (/manifest unknown|name unknown/i.test(said))
    return new RigyardError('not_found', `${registry} has no such image or tag.`);
  if (/digest did not match|does not match provided manifest digest/i.test(said))
    return new RigyardError('unavailable', `What ${registry} sent does not match its digest.`);
  if (failure && failure.cause === undefined) {
    const why =
      'leads to an address that a pull may not reach. Only a registry on an internal network may use other internal hosts, and none may use a metadata service.';
    return new RigyardError('forbidden', `${registry} ${why}`, failure.host);
  }
  return new RigyardError(
    'unavailable',
    `${registry} could not be read.`,
    failure ? `${failure.host}: ${failure.cause}\n${said}` : said,
  );
}

/** One registry, as one login or as no one. The logins of the host's own user are never used. */
export class Skopeo {
  constructor(
    private readonly registry: string,
    private readonly login: Login | undefined,
    private readonly network: HostNetwork = THIS_HOST,
  ) {}

  manifest(reference: string, signal: AbortSignal): Promise<Buffer> {
    return this.run('--', (access) => [ANSWER, 'inspect', '--raw', ...access, `docker://${reference}`], signal);
  }

  /** Writes each blob to a file that its digest names, and checks it against that. */
  async copy(reference: string, folder: string, signal: AbortSignal): Promise<void> {
    const flags = ['--quiet', '--retry-times=2'];
    await this.run(
      '--src-',
      (access) => ['copy', ...flags, ...access, `docker://${reference}`, `dir:${folder}`],
      signal,
    );
  }

  async checkLogin(signal: AbortSignal): Promise<void> {
    const { username, password } = this.login ?? {};
    const flags = [`--username=${username}`, '--password-stdin'];
    await this.run('--', (access) => [ANSWER, 'login', ...flags, ...access, this.registry], signal, password).catch(
      (error: unknown) => {
        if (!(error instanceof RigyardError && error.code === 'forbidden')) throw error;
        throw invalid(`${this.registry} refused that user name and password.`);
      },
    );
  }

  private async run(
    prefix: string,
    args: (access: string[]) => string[],
    signal: AbortSignal,
    input = '',
  ): Promise<Buffer> {
    const { registry, login } = this;
    using proxy = await PullProxy.open(registry, this.network);
    const env = { ...process.env, ...proxy.env };
    // The login goes in a file, since an argument would show in the process list.
    await using folder = await tempFolder(join(tmpdir(), 'rigyard-login-'));
    const file = join(folder.path, 'auth.json');
    const access = [login ? `authfile=${file}` : 'no-creds', ...(LOOPBACK.test(registry) ? ['tls-verify=false'] : [])];
    try {
      if (login) {
        const auth = Buffer.from(`${login.username}:${login.password}`).toString('base64');
        await writeFile(file, JSON.stringify({ auths: { [registry]: { auth } } }));
      }
      return await buffer(programOutput('skopeo', args(access.map((flag) => prefix + flag)), { signal, input, env }));
    } catch (error) {
      throw signal.aborted ? signal.reason : explain(error, registry, login, proxy);
    }
  }
}
