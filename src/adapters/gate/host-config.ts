import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import { PRESETS, type Target } from '../../protocol/egress.js';
import { isPreset, partsOf, ruleAllows, ruleFor } from '../../protocol/rule-matching.js';
import { type Toolchains, textOf } from './toolchains.js';

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;
/** Where an admin adds a CA on Debian and on Fedora, and where Debian keeps the public ones. */
const ADDED_CAS = ['/usr/local/share/ca-certificates', '/etc/pki/ca-trust/source/anchors'];
const PUBLIC_CAS = '/usr/share/ca-certificates/mozilla';

export interface Mirror extends Target {
  /** As the host's configuration spells it. `host` has one name for all spellings of the usual loopback. */
  hostname: string;
  secure: boolean;
  proxy: string | undefined;
}

async function certificatesIn(files: readonly (string | undefined)[], folders: readonly string[]): Promise<string[]> {
  const listed = folders.map(async (folder) =>
    (await readdir(folder, { recursive: true }).catch(() => [])).map((name) => join(folder, name)),
  );
  const paths = new Set([...files.filter((path) => path !== undefined), ...(await Promise.all(listed)).flat()]);
  return (await Promise.all([...paths].map(textOf))).flatMap((text) => text.match(CERTIFICATE) ?? []);
}

/** The CAs that this host trusts beyond the public ones. */
export async function readExtraCas(toolchains: Partial<Toolchains>, env = process.env): Promise<string[]> {
  const bundles = [
    env.NODE_EXTRA_CA_CERTS,
    env.SSL_CERT_FILE,
    ...Object.values(toolchains).map(({ caFile }) => caFile),
  ];
  const [trusted, usual] = await Promise.all([certificatesIn(bundles, ADDED_CAS), certificatesIn([], [PUBLIC_CAS])]);
  const gist = (pem: string): string => pem.replaceAll(/\s/g, '');
  const extra = new Map(trusted.map((pem) => [gist(pem), `${pem.replaceAll('\r', '')}\n`]));
  for (const pem of [...rootCertificates, ...usual]) extra.delete(gist(pem));
  return [...extra.values()];
}

/** What the gate takes from the host's own configuration: presets, mirrors and CAs. */
export class HostConfig {
  readonly mirrors: readonly Mirror[];
  private readonly presets = new Map<string, string[]>();
  private context: SecureContext | undefined;

  constructor(
    readonly toolchains: Toolchains,
    readonly extraCas: readonly string[],
  ) {
    this.mirrors = PRESETS.flatMap((preset) => {
      const { usual = [], mirrors = [], proxies } = toolchains[preset];
      const own = mirrors.map(({ hostname: spelled, port, protocol }): Mirror => {
        const hostname = spelled.replace(/^\[|\]$|\.$/g, '');
        const secure = protocol === 'https:';
        const host =
          ['127.0.0.1', '::1', '0.0.0.0'].includes(hostname) || hostname.endsWith('.localhost')
            ? 'localhost'
            : hostname;
        return { host, port: Number(port || (secure ? 443 : 80)), hostname, secure, proxy: proxies?.[protocol] };
      });
      this.presets.set(preset, [...usual, ...own.map(({ host, port }) => `${host}:${port}`)]);
      return own;
    });
  }

  /** For verifying servers. */
  get trust(): SecureContext {
    return (this.context ??= createSecureContext({ ca: [...rootCertificates, ...this.extraCas] }));
  }

  /** What to ask for in order to reach it. No rule grants a port of the host. */
  ruleFor(target: Target): string | null {
    const preset = PRESETS.find((name) => this.spelledOut([name]).some((rule) => ruleAllows(rule, target)));
    return preset ?? (target.host === 'localhost' ? null : ruleFor(target));
  }

  mirrorAt({ host, port }: Target): Mirror | undefined {
    return this.mirrors.find((mirror) => mirror.host === host && mirror.port === port);
  }

  /** The rules, with one for each host of a preset in its place. */
  spelledOut(rules: readonly string[]): string[] {
    return rules.flatMap((rule) => {
      const { hosts } = partsOf(rule);
      return isPreset(hosts) ? (this.presets.get(hosts) ?? []).map((each) => rule.replace(hosts, () => each)) : [rule];
    });
  }
}
