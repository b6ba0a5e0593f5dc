import { RigyardError } from './errors.js';
import { type Principal, ranksAtLeast } from './principal.js';

export interface RightRule {
  /** The lowest role that has it. */
  role: Principal['role'];
  /** No agent has it, whatever its role. */
  inPerson?: true;
  /** A token for one conversation does not have it. */
  wholeWorkspace?: true;
  /** It follows "can", in a refusal and in the manual. */
  text: string;
}

const WORKSPACE_ADMIN = { role: 'admin', inPerson: true, wholeWorkspace: true } as const;

/** What each role may do. The server's checks, the console and the manual all read this table. */
export const RIGHTS = {
  watch: { role: 'viewer', text: "see rigs, read their events, and watch their screens and their jobs' output" },
  use_console: { role: 'viewer', inPerson: true, text: 'sign in to the console' },
  use_clipboard: { role: 'viewer', inPerson: true, text: 'copy and paste between their own clipboard and a rig' },

  read_files: { role: 'member', text: "read a rig's files, diffs, rescues, pages, logs and clipboard" },
  change_rigs: { role: 'member', text: 'open, change, fork, park, hibernate and close rigs, and create asks' },
  take_control: { role: 'member', inPerson: true, text: 'take control' },
  answer_asks: { role: 'member', inPerson: true, text: 'answer an ask' },
  set_rules: { role: 'member', inPerson: true, text: "change a rig's or a conversation's egress rules" },
  set_rig_secrets: { role: 'member', inPerson: true, text: 'bind a secret to a rig of their own' },
  run_agents: { role: 'member', inPerson: true, text: 'open a rig for a coding agent to run in' },
  share_ports: { role: 'member', inPerson: true, text: 'forward, share or name a port' },
  keep_checkpoints: { role: 'member', inPerson: true, text: 'keep a checkpoint' },
  make_lasting: { role: 'member', inPerson: true, text: 'make a rig lasting, or grant that to an agent' },
  apply_work: {
    role: 'member',
    inPerson: true,
    text: 'change the working files of a host folder that they have been granted',
  },
  remove_rescues: { role: 'member', inPerson: true, text: 'remove a rescue' },
  log_in_to_forges: { role: 'member', inPerson: true, text: 'log in to a forge, or out' },
  make_agent_tokens: { role: 'member', inPerson: true, text: 'make and revoke tokens for their own agents' },

  see_all_rigs: { role: 'admin', text: 'see every rig and its events, private ones included' },
  read_audit: { role: 'admin', text: 'read and verify the audit log' },
  see_server: { role: 'admin', text: "see the server's state, its hosts and every quota" },
  overrule: {
    role: 'admin',
    inPerson: true,
    text: "take control from someone else, and change someone else's checkpoint",
  },
  replay_all: { role: 'admin', inPerson: true, text: 'see every recording and rescue' },
  make_tokens: { role: 'admin', inPerson: true, text: "make and revoke others' tokens" },
  set_workspace_rules: { ...WORKSPACE_ADMIN, text: "change the workspace's egress rules" },
  set_secrets: { ...WORKSPACE_ADMIN, text: "change the workspace's secrets" },
  set_images: { ...WORKSPACE_ADMIN, text: "change the workspace's images" },
  set_starting_points: { ...WORKSPACE_ADMIN, text: "set the workspace's starting point" },
  set_quotas: { ...WORKSPACE_ADMIN, text: "change the workspace's quotas" },
  install_bridges: { ...WORKSPACE_ADMIN, text: 'install the iOS bridge' },

  all_workspaces: { role: 'owner', text: 'act in every workspace, and make tokens for a new one' },
  grant_host: { role: 'owner', text: 'use or grant any folder or port of the host' },
  use_host_devices: { role: 'owner', text: "use someone else's native rig, or use a physical phone without approval" },
  set_shared_images: { role: 'owner', text: "import or remove a desktop image, and remove or prune Rigyard's own" },
  drain_hosts: { role: 'owner', text: 'drain a host' },
  reload: { role: 'owner', inPerson: true, text: 'reload the server' },
} as const satisfies Record<string, RightRule>;

export type Right = keyof typeof RIGHTS;
type Holder = Pick<Principal, 'name' | 'kind' | 'role' | 'workspace' | 'conversation'>;

/** `workspace` is the one in which the right is wanted, if that may be another than the caller's own. */
export function may(caller: Holder, right: Right, workspace = caller.workspace): boolean {
  const { role, inPerson, wholeWorkspace }: RightRule = RIGHTS[right];
  if (!ranksAtLeast(caller.role, role) || (inPerson && caller.kind !== 'person')) return false;
  if (wholeWorkspace && caller.conversation !== null) return false;
  return workspace === caller.workspace || may(caller, 'all_workspaces');
}

function holdersOf({ role, inPerson, wholeWorkspace }: RightRule): string {
  if (role === 'owner') return 'the owner';
  if (role !== 'admin') return inPerson ? 'a person' : `a ${role}`;
  return `${inPerson ? 'a person who is ' : ''}an admin${wholeWorkspace ? ' of the whole workspace' : ''}`;
}

export function rightRefusal(caller: Holder, right: Right, workspace?: string): RigyardError | undefined {
  if (may(caller, right, workspace)) return undefined;
  const rule: RightRule = RIGHTS[right];
  const detail =
    caller.role === 'viewer' && rule.role === 'member'
      ? `${caller.name} is a viewer, and may only watch. To ${rule.text}, ask an admin for a member's token.`
      : `Only ${holdersOf(rule)} can ${rule.text}.`;
  const hint = right === 'set_rules' && caller.kind === 'agent' ? ' An agent asks for hosts with rig_ask.' : '';
  return new RigyardError('forbidden', detail + hint);
}

export function requireRight(caller: Holder, right: Right, workspace?: string): void {
  const refusal = rightRefusal(caller, right, workspace);
  if (refusal) throw refusal;
}
