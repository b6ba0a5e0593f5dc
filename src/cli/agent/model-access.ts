import type { CodingAgent, ModelApi } from '../../plugin/coding-agent.js';
import { invalid } from '../../protocol/errors.js';

type Env = Readonly<Record<string, string | undefined>>;

/** What a rig needs so that its agent can reach a model. */
export interface ModelAccess {
  allow: string[];
  hostPorts: number[];
  /** They stay on the host. */
  keys: { name: string; value: string; hosts: string[] }[];
  /** The variables that the agent gets as they are. */
  env: Record<string, string>;
}

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

const valueOf = (env: Env, name: string | undefined): string => env[name ?? '']?.trim() ?? '';

function addressOf({ url: usual, urlVariable }: ModelApi, env: Env): { rule: string; hostPort?: number } {
  const url = URL.parse(valueOf(env, urlVariable) || usual);
  // The value is not repeated, since it may hold a password.
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw invalid(`${urlVariable}: expected an address such as ${usual}, with no user name or password in it.`);
  const isSecure = url.protocol === 'https:';
  const port = Number(url.port || (isSecure ? 443 : 80));
  if (LOOPBACK.includes(url.hostname)) return { rule: `localhost:${port}`, hostPort: port };
  return { rule: url.port ? `${url.hostname}:${port}` : url.hostname };
}

function keysOf(api: ModelApi, env: Env): ModelAccess['keys'] {
  return api.keyVariables.flatMap((name) => {
    const value = valueOf(env, name);
    if (value === '') return [];
    if (api.loginToken?.test(value))
      throw invalid(
        `${name} holds a subscription's login, which Rigyard does not pass on. Unset it, and log in inside the rig.`,
      );
    const { rule, hostPort } = addressOf(api, env);
    if (hostPort === undefined && /^http:/i.test(valueOf(env, api.urlVariable)))
      throw invalid(`${api.urlVariable}: ${name} is sent only over HTTPS, or to this machine's own loopback.`);
    return [{ name, value, hosts: [rule] }];
  });
}

/** Reads the agent's own variables on the host. An API is opened if it has a key or an address there. */
export function modelAccessOf({ apis, loginHosts = [], variables = [] }: CodingAgent, env: Env): ModelAccess {
  const keys = apis.flatMap((api) => keysOf(api, env));
  const named = apis.filter((api) => [...api.keyVariables, api.urlVariable].some((name) => valueOf(env, name)));
  const addresses = (named.length > 0 ? named : apis.slice(0, 1)).map((api) => addressOf(api, env));
  const passed = [...variables, ...apis.flatMap(({ urlVariable }) => urlVariable ?? [])];
  const hosts = addresses.flatMap(({ rule, hostPort }) => (hostPort === undefined ? [rule] : []));
  return {
    allow: [...new Set([...hosts, ...(keys.length > 0 ? [] : loginHosts)])],
    hostPorts: [...new Set(addresses.flatMap(({ hostPort }) => hostPort ?? []))],
    keys,
    env: Object.fromEntries(passed.map((name) => [name, valueOf(env, name)]).filter(([, value]) => value)),
  };
}
