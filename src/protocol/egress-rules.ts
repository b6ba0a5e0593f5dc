import { isIPv4 } from 'node:net';
import { parse as parseDomain } from 'tldts';
import { z } from 'zod';
import { PRESETS, type Target } from './egress.js';
import { LIMITS } from './limits.js';

const WEB_PORTS = [80, 443];
const PRESET_OF_TOOL = new Map(
  Object.entries({ pip: 'pypi', pip3: 'pypi', uv: 'pypi', yarn: 'npm', pnpm: 'npm', 'apt-get': 'apt' }),
);
const NAME = /^(?=.{1,253}$)[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$/;
const RULE = /^(?<scheme>[a-z][a-z0-9+.-]*:\/\/)?(?<wild>\*\.)?(?<name>[^/?#:]*)(?::(?<port>[^/?#]*))?(?<rest>.*)$/s;
const HOST_PORT = /^(?:(?:http|ws)s?:\/\/)?(?:localhost\.?|127\.0\.0\.1|\[::1\])(?::([^/]*))?\/?$/i;

/** A host's one spelling: lower case, ASCII, no final dot, and an address in dotted decimal. Undefined if it is no host. */
export function hostName(text: string): string | undefined {
  if (text.length > 1000 || /[\s/\\?#@:%]/.test(text)) return undefined;
  const name = URL.parse(`http://${text}/`)?.hostname.replace(/\.$/, '');
  return name !== undefined && NAME.test(name) ? name : undefined;
}

export function isPreset(rule: string): rule is (typeof PRESETS)[number] {
  return PRESETS.some((name) => name === rule);
}

const isPort = (text: string): boolean => /^\d{1,5}$/.test(text) && Number(text) >= 1 && Number(text) <= 65_535;

/** A rule's one spelling, or why it is no rule. */
type Reading = { rule: string } | { fault: string };

function readRule(typed: string): Reading {
  const text = typed.trim().toLowerCase();
  if (isPreset(text)) return { rule: text };
  // What stands before an "@" may be a password, so it is not repeated.
  if (text.includes('@')) return { fault: 'a rule names a host, with no user or password before it' };
  const fault = (why: string): { fault: string } => ({ fault: `${JSON.stringify(typed.trim().slice(0, 100))} ${why}` });
  if (/\[|::/.test(text)) return fault('is an IPv6 address, which a rig cannot dial. Give a name');
  if (/^[\d.]+\/\d+$/.test(text)) return fault('is a range of addresses, and ranges are not rules. Name each host');
  if (PRESET_OF_TOOL.has(text)) return fault(`is not a preset. Did you mean ${PRESET_OF_TOOL.get(text)}?`);

  const { scheme, wild = '', name: spelled = '', port, rest = '' } = RULE.exec(text)?.groups ?? {};
  if (rest !== '' && rest !== '/') return fault('has a path, and the gate allows whole hosts. Give the host alone');
  if (spelled.includes('*'))
    return fault('may have a "*" only as its first label, as in *.example.com, or as its port');
  const name = hostName(spelled);
  if (name === undefined) return fault('is not a host. Write example.com, example.com:5432 or *.example.com');
  // A URL reads 010 as 8, and 5432 as 0.0.21.56.
  if (isIPv4(name) && name !== spelled.replace(/\.$/, ''))
    return fault('is not an address. Write four numbers with no leading zeros, as in 192.168.1.10:5432');
  if (port !== undefined && port !== '*' && !isPort(port)) {
    return fault('has no port from 1 to 65535, or "*", after its colon');
  }
  if (scheme && !/^(http|ws)s?:/.test(scheme) && port === undefined) return fault('needs its port, as in host:5432');
  if (name === 'localhost') return fault('is the rig itself. The owner grants a port of the host with --host-port');
  if (wild && (isIPv4(name) || parseDomain(name, { allowPrivateDomains: true }).publicSuffix === name)) {
    return fault('is a wildcard over a public suffix, under which anyone can have a name. Name the hosts');
  }
  if (!name.includes('.') && port === undefined) {
    return fault(`is not a preset (${PRESETS.join(', ')}). For a host of that name, add its port`);
  }
  return { rule: wild + name + (port === undefined ? '' : `:${port === '*' ? port : Number(port)}`) };
}

/** A secret names a port of the host's loopback by its number, since it goes there without TLS. */
function readSecretHost(typed: string): Reading {
  const [isOwn, port = ''] = HOST_PORT.exec(typed.trim()) ?? [];
  if (isOwn) {
    if (isPort(port)) return { rule: `localhost:${Number(port)}` };
    return { fault: 'a secret for a server on the host needs the number of its port, as in localhost:8080' };
  }
  const read = readRule(typed);
  return 'rule' in read && isPreset(read.rule) ? { fault: 'a secret is bound to hosts, not to a preset' } : read;
}

function spelledBy(read: (typed: string) => Reading) {
  return z
    .string()
    .max(1000)
    .transform((text, context) => {
      const reading = read(text);
      if ('fault' in reading) context.addIssue(reading.fault);
      return 'rule' in reading ? reading.rule : z.NEVER;
    });
}

export const egressRule = spelledBy(readRule);
export const secretHost = spelledBy(readSecretHost);

export const egressRules = z
  .array(z.string())
  .max(LIMITS.egressRules)
  .pipe(z.array(egressRule))
  .transform((rules) => [...new Set(rules)]);

export function nameMatches(pattern: string, host: string): boolean {
  return pattern.startsWith('*.') ? host.endsWith(pattern.slice(1)) : host === pattern;
}

/** Whether a rule that is no preset allows that connection. */
export function ruleAllows(rule: string, { host, port }: Target): boolean {
  const [pattern = '', ports] = rule.split(':');
  if (!nameMatches(pattern, host)) return false;
  return ports === undefined ? WEB_PORTS.includes(port) : ports === '*' || Number(ports) === port;
}

/** Whether `rule` allows all that `wanted` would. */
export function ruleCovers(rule: string, wanted: string): boolean {
  if (isPreset(rule) || isPreset(wanted)) return rule === wanted;
  const [host = '', ports] = wanted.split(':');
  // Only "*" as a port allows port 0.
  const needed = ports === undefined ? WEB_PORTS : [ports === '*' ? 0 : Number(ports)];
  return needed.every((port) => ruleAllows(rule, { host, port }));
}

/** The plainest rule that allows that connection. */
export function ruleFor({ host, port }: Target): string {
  return WEB_PORTS.includes(port) && host.includes('.') ? host : `${host}:${port}`;
}
