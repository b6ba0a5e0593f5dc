import { isIPv4 } from 'node:net';
import { parse as parseDomain } from 'tldts';
import { z } from 'zod';
import { METHODS, PRESETS, PUBLIC } from './egress.js';
import { LIMITS } from './limits.js';
import { ANY, normalSegments, spellSegment } from './request-path.js';
import { isForRequests, isPreset, MAX_PATH_CHARS } from './rule-matching.js';

const PRESET_OF_TOOL = new Map(
  Object.entries({
    pip: 'pypi',
    pip3: 'pypi',
    uv: 'pypi',
    yarn: 'npm',
    pnpm: 'npm',
    'apt-get': 'apt',
    podman: 'docker',
  }),
);
const NAME = /^(?=.{1,253}$)[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$/;
const RULE = /^(?<scheme>[a-z][a-z0-9+.-]*:\/\/)?(?<wild>\*\.)?(?<name>[^/?#:]*)(?::(?<port>[^/?#]*))?(?<rest>.*)$/is;
const AT_IN_PATH = /^([a-z, ]+ )?(\w+:\/\/)?([^/@:.]*\.[^/@:]*(:[\d*]+)?\/|[^/@]+\/([^@]*\/)?@)/i;
const HOST_PORT = /^(?:(?:http|ws)s?:\/\/)?(?:localhost\.?|127\.0\.0\.1|\[::1\])(?::([^/]*))?\/?$/i;

/** A host's one spelling: lower case, ASCII, no final dot, and an address in dotted decimal. Undefined if it is no host. */
export function hostName(text: string): string | undefined {
  if (text.length > 1000 || /[\s/\\?#@:%]/.test(text)) return undefined;
  const name = URL.parse(`http://${text}/`)?.hostname.replace(/\.$/, '');
  return name !== undefined && NAME.test(name) ? name : undefined;
}

const isPort = (text: string): boolean => /^\d{1,5}$/.test(text) && Number(text) >= 1 && Number(text) <= 65_535;

/** A rule's one spelling, or why it is no rule. */
type Reading = { rule: string } | { fault: string };

/** Says what is wrong with the text, for `readRule` to put after it. */
class RuleFault extends Error {}

function readPlace(scheme: string | undefined, wild: string, spelled: string, port: string | undefined): string {
  if (spelled.includes('*'))
    throw new RuleFault('may have a "*" only as its first label, as in *.example.com, or as its port');
  const name = hostName(spelled);
  if (name === undefined) throw new RuleFault('is not a host. Write example.com, example.com:5432 or *.example.com');
  // A URL reads 010 as 8, and 5432 as 0.0.21.56.
  if (isIPv4(name) && name !== spelled.replace(/\.$/, ''))
    throw new RuleFault('is not an address. Write four numbers with no leading zeros, as in 192.168.1.10:5432');
  if (port !== undefined && port !== '*' && !isPort(port))
    throw new RuleFault('has no port from 1 to 65535, or "*", after its colon');
  if (scheme && !/^(http|ws)s?:/i.test(scheme) && port === undefined)
    throw new RuleFault('needs its port, as in host:5432');
  if (name === 'localhost')
    throw new RuleFault('is the rig itself. The owner grants a port of the host with --host-port');
  if (wild && (isIPv4(name) || parseDomain(name, { allowPrivateDomains: true }).publicSuffix === name))
    throw new RuleFault('is a wildcard over a public suffix, under which anyone can have a name. Name the hosts');
  if (!name.includes('.') && port === undefined)
    throw new RuleFault(`is not a preset (${[...PRESETS, PUBLIC].join(', ')}). For a host of that name, add its port`);
  return wild + name + (port === undefined ? '' : `:${port === '*' ? port : Number(port)}`);
}

/** A pasted address ends in "/", and means the whole host. */
function readPath(typed: string): string {
  if (typed === '' || typed === '/') return '';
  if (/[?#]/.test(typed))
    throw new RuleFault('has a query or a fragment, which rules do not look at. End it before the "?" or "#"');
  const segments = normalSegments(typed.toWellFormed().replaceAll(/[^!-~]+/g, encodeURI));
  if (!segments)
    throw new RuleFault('has a path that servers read in different ways, such as one with "//", ";" or "%2F"');
  if (segments.some((segment) => segment !== ANY && segment.includes(ANY)))
    throw new RuleFault('may have a "*" in its path only as a whole segment, as in example.com/v1/*');
  const path = segments.map((segment) => (segment === ANY ? ANY : spellSegment(segment))).join('/');
  if (path === '' || path.length > MAX_PATH_CHARS)
    throw new RuleFault(`needs a path of 1 to ${MAX_PATH_CHARS} characters`);
  return `/${path}`;
}

function readMethods(words: readonly string[]): string {
  const methods = new Set(words.join().toUpperCase().split(',').filter(Boolean));
  if ([...methods].some((method) => !METHODS.includes(method)))
    throw new RuleFault('is not a host, nor methods and then a host. Write example.com, or GET,HEAD example.com');
  return METHODS.filter((method) => methods.has(method)).join();
}

function readHosts(text: string): string {
  const word = text.toLowerCase();
  if (isPreset(word) || word === PUBLIC) return word;
  if (METHODS.includes(text.split(',')[0]?.toUpperCase() ?? ''))
    throw new RuleFault("needs a host after its methods, as in 'GET example.com'");
  if (/^(\w+:\/\/)?[^/]*(\[|::)/.test(text))
    throw new RuleFault('is an IPv6 address, which a rig cannot dial. Give a name');
  if (/^[\d.]+\/\d+$/.test(text))
    throw new RuleFault('is a range of addresses, and ranges are not rules. Name each host');
  if (PRESET_OF_TOOL.has(word)) throw new RuleFault(`is not a preset. Did you mean ${PRESET_OF_TOOL.get(word)}?`);
  const { scheme, wild = '', name = '', port, rest = '' } = RULE.exec(text)?.groups ?? {};
  if (port === undefined && (isPreset(name.toLowerCase()) || name.toLowerCase() === PUBLIC))
    throw new RuleFault('stands for many hosts, and so cannot have a path. Name the host');
  return readPlace(scheme, wild, name, port) + readPath(rest);
}

function readRule(typed: string): Reading {
  const text = typed.trim();
  // What stands before an "@" may be a password, so it is not repeated.
  if (text.includes('@') && !AT_IN_PATH.test(text))
    return { fault: 'a rule names a host, with no user or password before it' };
  const words = text.split(/\s+/);
  try {
    return { rule: `${readMethods(words.slice(0, -1))} ${readHosts(words.at(-1) ?? '')}`.trim() };
  } catch (error) {
    if (!(error instanceof RuleFault)) throw error;
    return { fault: `${text.includes('@') ? 'this rule' : JSON.stringify(text.slice(0, 100))} ${error.message}` };
  }
}

/** A secret names a port of the host's loopback by its number, since it goes there without TLS. */
function readSecretHost(typed: string): Reading {
  const [isOwn, port = ''] = HOST_PORT.exec(typed.trim()) ?? [];
  if (isOwn) {
    if (isPort(port)) return { rule: `localhost:${Number(port)}` };
    return { fault: 'a secret for a server on the host needs the number of its port, as in localhost:8080' };
  }
  const read = readRule(typed);
  if ('fault' in read) return read;
  if (isPreset(read.rule) || read.rule === PUBLIC) return { fault: 'a secret is bound to hosts, not to a preset' };
  if (isForRequests(read.rule))
    return { fault: 'a secret is bound to whole hosts. Put methods and paths in an egress rule' };
  return read;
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
