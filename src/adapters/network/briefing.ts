import type { Reach } from '../../actors/egress/reach.js';
import { allRules } from '../../protocol/egress.js';
import type { GuestRequests } from '../../protocol/guest-services.js';
import { isForRequests } from '../../protocol/rule-matching.js';
import type { HostConfig } from '../gate/host-config.js';
import { isLoopback } from '../gate/routes.js';

const WELL_KNOWN_FORGES = ['github.com', 'gitlab.com'];
/** The gate cannot read the TLS of a host that has no credential, so the guest's git says what is missing. */
const ASK_PASS = '[core]\n\taskPass = /.rigyard/agent/git-askpass.sh\n';
/** Root and `user` work in the same project. */
const ANY_OWNER = '[safe]\n\tdirectory = *\n';

/** Tells git to use HTTPS wherever it is given an SSH-style address. `forges` are hosts, each with any port of its own. */
function gitConfig({ repositories, person }: Reach, forges: readonly string[]): string {
  const hostOf = (forge: string): string => forge.replace(/:\d+$/, '');
  const hosts = new Set([...WELL_KNOWN_FORGES, ...forges.map(hostOf), ...repositories.map(({ host }) => host)]);
  const sections = [...hosts].map((host) => {
    const own = repositories.flatMap((each) => (each.host === host && each.sshPrefix ? [each.sshPrefix] : []));
    const prefixes = new Set([`git@${host}:`, `git@${host}:/`, `ssh://git@${host}/`, `git+ssh://git@${host}/`, ...own]);
    const base = `https://${forges.find((forge) => hostOf(forge) === host) ?? host}/`;
    return `[url ${JSON.stringify(base)}]\n${[...prefixes].map((each) => `\tinsteadOf = ${JSON.stringify(each)}\n`).join('')}`;
  });
  // A worktree brings the host's own, which comes first.
  return `[user]\n\tname = ${JSON.stringify(person)}\n\temail = rig@rigyard.invalid\n${ASK_PASS}${ANY_OWNER}${sections.join('')}`;
}

type Briefing = GuestRequests['brief'];

/** What every guest of this host is told. */
export function commonBriefing({ toolchains, mirrors, extraCas }: HostConfig, ownCas: readonly string[]): Briefing {
  const tools = Object.values(toolchains);
  return {
    env: Object.fromEntries(tools.flatMap(({ env = {} }) => Object.entries(env))),
    files: Object.fromEntries(tools.flatMap(({ files = {} }) => Object.entries(files))),
    certificates: [...ownCas, ...extraCas].join(''),
    meets_own_ca: extraCas.length > 0,
    host_ports: mirrors.filter(({ host }) => isLoopback(host)).map(({ host, port }) => ({ host, port })),
  };
}

const mayEndTls = ({ secrets, logins, repositories, egress }: Reach, forges: readonly string[]): boolean =>
  secrets.length + logins.length > 0 ||
  (repositories.length > 0 && forges.length > 0) ||
  allRules(egress).some(isForRequests);

/** All that one rig's guest is told of the network. It holds no secret. */
export function briefingOf(common: Briefing, reach: Reach, forges: readonly string[]): Briefing {
  const placeholders = reach.secrets.map(({ name, placeholder }) => [name, placeholder]);
  const gitconfig = gitConfig(reach, [...reach.logins.map(({ forge }) => forge), ...forges]);
  return {
    ...common,
    env: { ...common.env, ...Object.fromEntries(placeholders) },
    meets_own_ca: common.meets_own_ca || mayEndTls(reach, forges),
    files: { ...common.files, '/etc/gitconfig': gitconfig },
    host_ports: [...reach.egress.host_ports.map((port) => ({ host: 'localhost', port })), ...common.host_ports],
  };
}
