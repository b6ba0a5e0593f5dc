import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import ini from 'ini';
import { parse as parseToml, stringify as stringifyToml } from 'smol-toml';
import { z } from 'zod';
import { runProgram } from '../../plugin/programs.js';
import type { Preset } from '../../protocol/egress.js';
import { aptProxies } from '../images/debian-mirror.js';

/** How the host is set up for one kind of package. */
export interface Toolchain {
  /** Rules for the hosts that everyone uses. */
  usual?: string[];
  /** The addresses in the host's own configuration, without credentials. */
  mirrors?: URL[];
  /** The tool's own proxies, by the protocol of the address. */
  proxies?: Record<string, string | undefined>;
  caFile?: string;
  /** What makes the guest's tool follow the host's. */
  files?: Record<string, string>;
  env?: Record<string, string>;
}

export type Toolchains = Record<Preset, Toolchain>;

/** These tools retry a refused TLS connection, npm for 70 s. An agent's client gives up before it hears of the refusal. */
const NPM_RETRIES = 'fetch-retry-mintimeout=250\nfetch-retry-factor=2\n';
const PIP_RETRIES = 'retries = 3\n';
/** Yarn's lock files name the first, whichever registry is configured. Corepack fetches Yarn itself from the second. */
const YARN = ['registry.yarnpkg.com', 'repo.yarnpkg.com'];
/** For custom images. */
const UBUNTU = ['archive', '*.archive', 'security', 'ports'].map((name) => `${name}.ubuntu.com`);
/** A jail may have no user but root for apt to download as. */
const APT_AS_ROOT = { '/etc/apt/apt.conf.d/90rigyard': 'APT::Sandbox::User "root";\n' };

/** A tool that is not installed, or whose configuration cannot be read, has its defaults. */
const orNothing = <T>(reading: Promise<T>): Promise<T | undefined> => reading.catch(() => undefined);
export const textOf = async (path: string): Promise<string> =>
  new TextDecoder().decode(await orNothing(readFile(path)));
const configHome = (env: NodeJS.ProcessEnv): string => env.XDG_CONFIG_HOME || join(homedir(), '.config');

function mirrorsIn(...addresses: unknown[]): URL[] {
  return addresses.flatMap((address) => {
    const url = typeof address === 'string' ? URL.parse(address.trim()) : null;
    if (!url || !/^https?:$/.test(url.protocol)) return [];
    return [Object.assign(url, { username: '', password: '', search: '' })];
  });
}

/** Yarn 1 reads `.npmrc`, and later versions do not. A value in JSON is one in YAML. */
function yarnSettings(registries: readonly { key: string; url: URL }[]): string {
  const servers = registries.map(
    ({ key, url }) => [key.slice(1, -':registry'.length), { npmRegistryServer: url.href }] as const,
  );
  const plain = registries.filter(({ url }) => url.protocol === 'http:').map(({ url }) => url.hostname);
  const scopes = servers.filter(([scope]) => scope !== '');
  const settings = {
    ...servers.find(([scope]) => scope === '')?.[1],
    ...(scopes.length > 0 && { npmScopes: Object.fromEntries(scopes) }),
    ...(plain.length > 0 && { unsafeHttpWhitelist: plain }),
  };
  return Object.entries(settings)
    .map(([name, value]) => `${name}: ${JSON.stringify(value)}\n`)
    .join('');
}

async function npm(env: NodeJS.ProcessEnv): Promise<Toolchain> {
  const asking = runProgram('npm', ['config', 'list', '--json', '--no-update-notifier'], { cwd: '/', env });
  const config: Record<string, unknown> = (await orNothing(asking.then(JSON.parse))) ?? {};
  const setting = (name: string): string | undefined => z.string().min(1).safeParse(config[name]).data;
  const registries = Object.keys(config)
    .filter((key) => /^(@[\w.-]+:)?registry$/.test(key))
    .flatMap((key) => mirrorsIn(config[key]).map((url) => ({ key, url })));
  const proxy = setting('noproxy') ? undefined : (setting('https-proxy') ?? setting('proxy'));
  return {
    usual: YARN,
    mirrors: registries.map(({ url }) => url),
    proxies: { 'http:': proxy, 'https:': proxy },
    caFile: setting('cafile'),
    files: {
      '/root/.npmrc': NPM_RETRIES + registries.map(({ key, url }) => `${key}=${url.href}\n`).join(''),
      '/root/.yarnrc.yml': yarnSettings(registries),
    },
  };
}

async function pypi(env: NodeJS.ProcessEnv): Promise<Toolchain> {
  const places = ['/etc/xdg/pip', '/etc', join(homedir(), '.pip'), join(configHome(env), 'pip')];
  const paths = [...places.map((folder) => join(folder, 'pip.conf')), env.PIP_CONFIG_FILE ?? ''];
  const files = await Promise.all(paths.map(async (path) => ini.parse(await textOf(path))));
  const sections: Record<string, unknown>[] = ['global', 'install'].flatMap((name) =>
    files.map((file) => file[name] ?? {}),
  );
  const setting = (name: string): string | undefined =>
    env[`PIP_${name.toUpperCase()}`] ??
    z.string().safeParse(sections.map((each) => each[name.replaceAll('_', '-')] ?? each[name]).findLast(Boolean)).data;
  const [index] = mirrorsIn(setting('index_url'));
  const extra = mirrorsIn(...(setting('extra_index_url')?.split(/\s+/) ?? []));
  const mirrors = [...(index ? [index] : []), ...extra];
  const plain = mirrors.filter(({ protocol }) => protocol === 'http:').map(({ host }) => host);
  const lines = Object.entries({ 'index-url': index ? [index] : [], 'extra-index-url': extra, 'trusted-host': plain })
    .filter(([, values]) => values.length > 0)
    .map(([name, values]) => `${name} = ${values.join(' ')}\n`);
  return {
    usual: index ? [] : ['pypi.org', 'files.pythonhosted.org'],
    mirrors,
    proxies: { 'http:': setting('proxy'), 'https:': setting('proxy') },
    caFile: setting('cert'),
    files: { '/etc/pip.conf': `[global]\n${PIP_RETRIES}${lines.join('')}` },
  };
}

async function apt(sources: readonly string[]): Promise<Toolchain> {
  const proxies = await orNothing(aptProxies());
  const lines = sources.flatMap((line) => {
    const [, address, rest] = /^deb (?:\[.*?\] )?(\S+) (.*)$/.exec(line) ?? [];
    return mirrorsIn(address).map((url) => ({ url, text: `deb ${url.href} ${rest}\n` }));
  });
  return {
    usual: UBUNTU,
    mirrors: lines.map(({ url }) => url),
    proxies: { 'http:': proxies?.http_proxy, 'https:': proxies?.https_proxy ?? proxies?.http_proxy },
    files: {
      ...APT_AS_ROOT,
      ...(lines.length > 0 && { '/etc/apt/sources.list': lines.map(({ text }) => text).join('') }),
    },
  };
}

const cargoTables = z.record(z.string(), z.record(z.string(), z.unknown())).default({});
const cargoConfig = z.object({ source: cargoTables, registries: cargoTables });

async function cargo(env: NodeJS.ProcessEnv): Promise<Toolchain> {
  const home = env.CARGO_HOME || join(homedir(), '.cargo');
  const text = (await textOf(join(home, 'config'))) || (await textOf(join(home, 'config.toml')));
  const config = await orNothing(Promise.resolve(text).then((toml) => cargoConfig.parse(parseToml(toml))));
  const name = String(config?.source['crates-io']?.['replace-with']);
  const address = String(config?.source[name]?.registry ?? config?.registries[name]?.index);
  const [mirror] = mirrorsIn(address.replace(/^sparse\+/, ''));
  if (!mirror) return { usual: ['crates.io', 'index.crates.io', 'static.crates.io'] };
  const registry = (address.startsWith('sparse+') ? 'sparse+' : '') + mirror.href;
  const source = { 'crates-io': { 'replace-with': 'mirror' }, mirror: { registry } };
  return { mirrors: [mirror], files: { '/root/.cargo/config.toml': `${stringifyToml({ source })}\n` } };
}

async function go(env: NodeJS.ProcessEnv): Promise<Toolchain> {
  const saved: NodeJS.Dict<string> = { ...parseEnv(await textOf(env.GOENV || join(configHome(env), 'go/env'))) };
  const mirrors = mirrorsIn(...(env.GOPROXY || saved.GOPROXY || '').split(/[,|]/));
  const unchecked = (env.GOSUMDB || saved.GOSUMDB) === 'off';
  const sums = unchecked ? [] : ['sum.golang.org'];
  return {
    usual: mirrors.length > 0 ? sums : ['proxy.golang.org', ...sums],
    mirrors,
    env: { ...(mirrors.length > 0 && { GOPROXY: mirrors.join() }), ...(unchecked && { GOSUMDB: 'off' }) },
  };
}

/** The registry, its tokens, and the hosts to which it redirects a download. */
const DOCKER_HUB = [
  'registry-1.docker.io',
  'auth.docker.io',
  'production.cloudflare.docker.com',
  'production.cloudfront.docker.com',
  'docker-images-prod.6aa30f8b08e16409b46e0173d6de2f56.r2.cloudflarestorage.com',
];
const GITHUB_CONTENT = ['raw', 'objects', 'release-assets'].map((name) => `${name}.githubusercontent.com`);

/** Reads the host's own configuration of each tool. `aptSources` are the lines of the guest's `sources.list`. */
export async function readToolchains(aptSources: Promise<string[]>, env = process.env): Promise<Toolchains> {
  const reading = [npm(env), pypi(env), aptSources.then(apt), cargo(env), go(env)] as const;
  const [ofNpm, ofPypi, ofApt, ofCargo, ofGo] = await Promise.all(reading);
  return {
    npm: ofNpm,
    pypi: ofPypi,
    apt: ofApt,
    cargo: ofCargo,
    go: ofGo,
    docker: { usual: DOCKER_HUB },
    github: { usual: ['github.com', 'api.github.com', 'codeload.github.com', ...GITHUB_CONTENT] },
    gitlab: { usual: ['gitlab.com'] },
  };
}
