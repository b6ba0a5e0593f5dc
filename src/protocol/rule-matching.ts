import { METHODS, PRESETS, type Preset, PUBLIC, type Target } from './egress.js';
import { pathCovers } from './request-path.js';

// Every rule here is in its one spelling: `[METHODS ]HOSTS[/PATH]`.

const WEB_PORTS = [80, 443];
export const MAX_PATH_CHARS = 500;

export function isPreset(rule: string): rule is Preset {
  return PRESETS.some((name) => name === rule);
}

/** `hosts` is a preset, `public`, or a name with any port. A part that is undefined allows all. */
export function partsOf(rule: string): { methods?: string[]; hosts: string; path?: string } {
  const [, methods, hosts = '', path] = /^(?:(\S+) )?([^/]*)(\/.*)?$/.exec(rule) ?? [];
  return { methods: methods?.split(','), hosts, path };
}

/** Whether the rule allows only some requests, and not whole connections. */
export const isForRequests = (rule: string): boolean => /[ /]/.test(rule);

export const isForPublic = (rule: string): boolean => partsOf(rule).hosts === PUBLIC;

export function nameMatches(pattern: string, host: string): boolean {
  return pattern.startsWith('*.') ? host.endsWith(pattern.slice(1)) : host === pattern;
}

/**
 * Whether a rule that is no preset allows that connection, or some requests on it. For `public` this looks only at the
 * name, and not at where that leads.
 */
export function ruleAllows(rule: string, { host, port }: Target): boolean {
  const [pattern = '', ports] = partsOf(rule).hosts.split(':');
  const isNamed = pattern === PUBLIC && ports === undefined ? host.includes('.') : nameMatches(pattern, host);
  return isNamed && (ports === undefined ? WEB_PORTS.includes(port) : ports === '*' || Number(ports) === port);
}

/** Whether a rule for that host allows the request. `path` is in its one spelling, or undefined if it is ambiguous. */
export function ruleAllowsRequest(rule: string, method: string, path: string | undefined): boolean {
  const allowed = partsOf(rule);
  if (allowed.methods && !allowed.methods.includes(method)) return false;
  return allowed.path === undefined || (path !== undefined && pathCovers(allowed.path, path));
}

/** The connections that a rule for a name allows. Only "*" as a port allows port 0. */
export function targetsOf(rule: string): Target[] {
  const [host = '', ports] = partsOf(rule).hosts.split(':');
  return (ports === undefined ? WEB_PORTS : [ports === '*' ? 0 : Number(ports)]).map((port) => ({ host, port }));
}

/** Whether `rule` allows all that `wanted` would, on a host that both allow. */
export function requestsCovered(rule: string, wanted: string): boolean {
  // Only a rule with no methods allows the empty one.
  const { methods = [''], path } = partsOf(wanted);
  return methods.every((method) => ruleAllowsRequest(rule, method, path));
}

/** Whether `rule` allows all that `wanted` would. */
export function ruleCovers(rule: string, wanted: string): boolean {
  if (!requestsCovered(rule, wanted)) return false;
  const { hosts } = partsOf(wanted);
  const own = partsOf(rule).hosts;
  if (isPreset(own) || isPreset(hosts) || hosts === PUBLIC) return own === hosts;
  return targetsOf(wanted).every((target) => ruleAllows(rule, target));
}

/** The plainest rule that allows that connection. */
export function ruleFor({ host, port }: Target): string {
  return WEB_PORTS.includes(port) && host.includes('.') ? host : `${host}:${port}`;
}

/** The narrowest rule that allows that request, if one can. No rule names the path "/" alone, and a preset has no paths. */
export function ruleForRequest(hosts: string, method: string, path: string | undefined): string | null {
  if (!METHODS.includes(method) || path === undefined || path.length > MAX_PATH_CHARS) return null;
  return `${method} ${hosts}${path === '/' || isPreset(hosts) ? '' : path}`;
}
