import { z } from 'zod';
import { egressRule, egressRules, hostName, secretHost } from './egress-rules.js';
import { accountName, duration, hostPath, keyword, label, memory, oneOf, port, whole } from './fields.js';
import { LIMITS } from './limits.js';
import { DEV_SUFFIXES } from './ports.js';
import { ROLES } from './principal.js';
import { parseRepository } from './repository.js';
import { PHONES } from './rig.js';

// What callers send. Kept apart from the replies, so that the SDK need not load the list of public suffixes.

/** Text that `read` turns into its one spelling. The message does not repeat it, since it may hold a credential. */
function spelled(read: (text: string) => string | undefined, expected: string) {
  return z
    .string()
    .trim()
    .max(2000)
    .transform((text, context) => {
      const value = read(text);
      if (value === undefined) context.addIssue(expected);
      return value ?? z.NEVER;
    });
}

const repositoryUrl = spelled(
  (text) => parseRepository(text)?.url,
  'expected an address such as https://example.com/team/app.git or git@example.com:team/app.git',
);
const repositories = z.array(repositoryUrl).max(100);
const phones = z.array(oneOf(PHONES)).max(10);
const hostPorts = z.array(port).max(64);

const projectPath = spelled((text) => {
  const parts = text.split('/').filter((part) => part !== '' && part !== '.');
  return parts.length === 0 || text.startsWith('/') || parts.includes('..') ? undefined : parts.join('/');
}, "expected a path from the worktree's top, such as .env.test");
const include = z.array(projectPath).max(100);

/** A login shell has to be able to set each of them. */
const variables = z
  .record(
    z.string().regex(/^[A-Za-z_]\w{0,255}$/, 'is not the name of a variable'),
    z.string().regex(/^[^\0]*$/, 'must not hold a NUL character'),
  )
  .refine(
    (env) => new TextEncoder().encode(JSON.stringify(env)).length <= LIMITS.openEnvBytes,
    `must be at most ${LIMITS.openEnvBytes} bytes in all`,
  );

const labels = z
  .record(
    label.regex(/^[^=]*$/, 'must not hold an equals sign'),
    z.string().regex(/^[^\p{Cc}\p{Cs}]*$/u, 'must not hold control characters'),
  )
  .refine(
    (all) => new TextEncoder().encode(JSON.stringify(all)).length <= LIMITS.labelsBytes,
    `must be at most ${LIMITS.labelsBytes} bytes in all`,
  );

export const openRequest = z.strictObject({
  surface: keyword,
  conversation: label.nullish(),
  slot: label.nullish(),
  engine: keyword.nullish(),
  backend: keyword.nullish(),
  image: z.string().max(500).nullish().describe('One that an admin of the workspace has set or pulled'),
  fresh: z.boolean().nullish().describe("True starts from the image, and not from the workspace's starting point"),
  from_checkpoint: label.nullish().describe('The id of a checkpoint that you have kept, to use as its starting point'),
  agent: keyword
    .regex(/^[a-z][a-z\d-]{0,39}$/, 'expected a name such as claude')
    .nullish()
    .describe('The coding agent that will run inside it. Such a rig is private, and cannot push. For a person'),
  device: label
    .nullish()
    .describe("For Android a serial, or a virtual device's name. For iOS a kind of simulator, such as iPhone 17"),
  own_instance: z.boolean().nullish().describe('For Android: start a read-only instance, whose state is thrown away'),
  memory: memory.nullish(),
  cpus: whole(1, 64).nullish().describe('For a virtual machine. At most as many as the host has'),
  idle: duration.nullish().describe("Shorter than the surface's own"),
  lifetime: duration.nullish().describe("How long it may live, at most the server's own limit"),
  labels: labels.nullish().describe('Names and values by which to find it. Whoever sees the rig sees them'),
  wait_for_room: duration
    .nullish()
    .describe('How long to wait while the memory budget or a quota has no room for it. Default: fail at once'),
  user: accountName.nullish().describe('The account that runs its commands and owns its project. Default: root'),
  env: variables.nullish().describe('Variables for every command, terminal and login. The log keeps only their names'),
  worktree: hostPath.nullish(),
  local_worktree: z.string().max(4096).nullish().describe("A folder on the caller's own host, which it will upload"),
  include: include
    .nullish()
    .describe('Paths of the worktree to copy even if they look secret or are ignored. For a person'),
  repository: repositoryUrl.nullish().describe('A git repository to clone, in place of a worktree'),
  ref: label.regex(/^[^-\s~^:?*[\\][^\s~^:?*[\\]*$/, 'expected a branch, a tag or a commit').nullish(),
  repositories: repositories.nullish().describe("More repositories for which the gate adds the opener's credential"),
  allow: egressRules.nullish().describe("The rig's own egress rules"),
  host_ports: hostPorts.nullish().describe("Ports of the host's loopback to reach as localhost. For the owner"),
  ask_on_refusal: z
    .boolean()
    .nullish()
    .describe('True asks a person about each host that no rule allows, and holds the connection for a while'),
  forward_ports: z.boolean().nullish().describe('False forwards no port by itself'),
  private: z
    .boolean()
    .nullish()
    .describe("True keeps it to its opener, their person, that person's agents in its conversation, and admins"),
  discard: z.boolean().nullish().describe('True rescues none of its work, however it ends'),
  lasting: z
    .boolean()
    .nullish()
    .describe('True makes it hibernate where it would close. For a person, or an agent whose token grants that'),
  steps: z
    .boolean()
    .nullish()
    .describe('False turns off its automatic checkpoints. Default: on if it is lasting, or an agent opens it'),
});
export type OpenRequest = z.input<typeof openRequest>;

export const tokenRequest = z.strictObject({
  name: label,
  kind: oneOf(['person', 'agent']),
  role: oneOf(ROLES).nullish(),
  workspace: label.nullish(),
  conversation: label.nullish(),
  person: label.nullish(),
  expires_in: duration.nullish(),
  worktree: hostPath.nullish(),
  local_worktree: z.string().max(4096).nullish(),
  include: include.nullish(),
  allow: egressRules.nullish(),
  host_ports: hostPorts.nullish(),
  repositories: repositories.nullish(),
  phones: phones.nullish(),
  lasting: z.boolean().nullish().describe('For an agent: it may make rigs lasting'),
});

export interface TokenRequest extends Omit<z.input<typeof tokenRequest>, 'kind' | 'role' | 'phones'> {
  phones?: string[];
  kind: 'person' | 'agent';
  role?: (typeof ROLES)[number];
}

export const rulesRequest = z.strictObject({ allow: egressRules });

export const rulesChange = z
  .strictObject({
    add: egressRules.optional(),
    remove: egressRules.optional(),
    expires_in: duration.nullish().describe('How long the added rules last. Default: until they are removed'),
  })
  .superRefine(({ add = [], remove = [], expires_in }, context) => {
    const refuse = (field: string, message: string): void =>
      context.addIssue({ code: 'custom', path: [field], message });
    const both = add.find((rule) => remove.includes(rule));
    if (add.length + remove.length === 0) refuse('add', 'name a rule to add or to remove');
    else if (both) refuse('remove', `${both} is also among the rules to add`);
    else if (expires_in && add.length === 0) refuse('expires_in', 'only rules that are added can expire');
  });
export type RulesChange = z.input<typeof rulesChange>;

const line = z.string().trim().min(1).max(LIMITS.askChars);

const askFields = {
  hosts: z
    .array(egressRule)
    .min(1)
    .max(LIMITS.askChoices)
    .optional()
    .describe(
      'Hosts (example.com, example.com:5432, *.example.com), presets (npm, pypi, apt, cargo, go, github, gitlab) or requests (POST example.com/v1/*)',
    ),
  reason: line.optional().describe('Why they are needed'),
  question: line.optional().describe('In place of hosts: a question for the person'),
  choices: z.array(label).min(2).max(LIMITS.askChoices).optional().describe('Its answers. Without them, any text'),
};

export const askRequest = z.strictObject(askFields).superRefine(({ hosts, reason, question, choices }, context) => {
  const refuse = (field: string, message: string): void => context.addIssue({ code: 'custom', path: [field], message });
  if ((hosts === undefined) === (question === undefined)) refuse('hosts', 'give either hosts or a question');
  else if (hosts && reason === undefined) refuse('reason', 'required: tell the person why the hosts are needed');
  else if (hosts && choices) refuse('choices', 'only a question can have choices, not an ask for hosts');
});
export type AskRequest = z.input<typeof askRequest>;

const answer = line.regex(/^\P{Cc}*$/u, 'must be one line');

export const answerRequest = z.strictObject({
  answer: z
    .preprocess((given) => (Array.isArray(given) ? given : [given]), z.array(answer).max(LIMITS.pickerChoices))
    .describe(
      'Text. Where several can be chosen, also a list, or a text with commas. Hosts can be allowed for a while: "once for 10m"',
    ),
});

const devName = spelled((text) => {
  const name = hostName(text.replace(/^https?:\/\//i, '').replace(/\/$/, ''));
  return DEV_SUFFIXES.some((suffix) => name?.endsWith(`.${suffix}`)) ? name : undefined;
}, 'expected a name that ends in .test or .localhost');

export const forwardRequest = z.strictObject({
  host_port: port.optional().describe("Default: the guest's number if that is free"),
  shared: z.boolean().optional().describe('Whether anyone on the LAN can reach it'),
  name: devName.nullable().optional().describe('Such as myapp.test or myapp.localhost. Null takes it away'),
});
export type ForwardRequest = z.input<typeof forwardRequest>;

/** It goes into an HTTP header. */
const credential = z
  .string()
  .trim()
  .min(4, 'is too short: it needs at least 4 characters')
  .max(LIMITS.secretChars, `is too long: it can have at most ${LIMITS.secretChars} characters`)
  .regex(/^[ -~]*$/, 'must be one line of printable ASCII');

/** These decide what a guest runs and trusts. */
const RESERVED_VARIABLE = /^(PATH|HOME|USER|SHELL|LANG|TERM|LD_.*|SSL_CERT_.*|NODE_OPTIONS|NODE_EXTRA_CA_CERTS)$/;

export const secretName = z
  .string()
  .trim()
  .regex(/^[A-Za-z_]\w{0,99}$/, 'expected the name of a variable, such as API_KEY')
  .refine((name) => !RESERVED_VARIABLE.test(name), 'is a variable that a rig needs for itself');

export const secretRequest = z.strictObject({
  value: credential,
  hosts: z.array(secretHost).min(1).max(32),
});

/** A forge's host, with its port unless that is 443. */
export const forgeHost = spelled((text) => {
  const url = URL.parse(text.includes('://') ? text : `https://${text}`);
  const name = url?.protocol === 'https:' && url.pathname === '/' && !url.username ? hostName(url.hostname) : undefined;
  return name && (url?.port ? `${name}:${url.port}` : name);
}, 'expected the host of a forge that speaks HTTPS, such as github.com');

export const loginRequest = z.strictObject({
  token: credential,
  username: label
    .regex(/^[^:]*$/, 'must not hold a colon')
    .optional()
    .describe('Only for a forge that checks it'),
});
