import { type Command, Option } from 'commander';
import type { SecretInfo } from '../../protocol/credentials.js';
import { addCommand, addWorkspaceCommand } from '../command-tree.js';
import { collectRules } from '../opening.js';
import { type Columns, type JsonFlag, printList, printResult } from '../output.js';
import { readSecret } from '../prompt.js';
import { withRig, withYard } from '../session.js';

type Flags = JsonFlag & { workspace?: string; rig?: string };

const SECRET_COLUMNS: Columns<SecretInfo> = { NAME: ({ name }) => name, HOSTS: ({ hosts }) => hosts.join(', ') };
const RIG_COLUMNS: Columns<SecretInfo> = { ...SECRET_COLUMNS, OF: ({ rig }) => rig ?? 'the workspace' };

function addSecretCommands(program: Command): void {
  const secret = program.command('secret').description('store secrets that rigs can use, but never see');
  const command = (name: string, description: string): Command =>
    addWorkspaceCommand(secret, name, description).addOption(
      new Option('--rig <rig>', 'for that rig and your forks of it, and not for the workspace').conflicts('workspace'),
    );

  command('set', 'set a secret. Its value is read from the terminal, or from stdin')
    .argument('<name>', 'the environment variable that rigs get, which holds only a placeholder')
    .requiredOption('--host <host>', 'a host to which the real value is sent (repeatable)', collectRules)
    .action(async (name: string, { host: hosts, workspace, rig, ...flags }: Flags & { host: string[] }) => {
      const body = { value: await readSecret(`The value of ${name}: `), hosts };
      const set = await (rig === undefined
        ? withYard((yard) => yard.setSecret(name, body, { workspace }))
        : withRig(rig, (found) => found.setSecret(name, body)));
      const where = `in HTTPS headers sent to ${set.hosts.join(', ')}, if an egress rule allows the host`;
      const who = set.rig ? `${set.rig} gets` : 'Rigs get';
      await printResult(flags, set, `${who} a placeholder in $${set.name}. It becomes the real value ${where}.`);
    });

  command('ls', 'list the secrets, without their values').action(({ workspace, rig, ...flags }: Flags) =>
    rig === undefined
      ? withYard(async (yard) => printList(flags, 'secrets', await yard.secrets({ workspace }), SECRET_COLUMNS))
      : withRig(rig, async (found) => printList(flags, 'secrets', await found.secrets(), RIG_COLUMNS)),
  );

  command('rm', 'remove a secret')
    .argument('<name>')
    .action(async (name: string, { workspace, rig, ...flags }: Flags) => {
      const removed = await (rig === undefined
        ? withYard((yard) => yard.removeSecret(name, { workspace }))
        : withRig(rig, (found) => found.removeSecret(name)));
      await printResult(flags, removed, `${removed.name} is removed.`);
    });
}

function addForgeCommands(program: Command): void {
  const forge = program
    .command('forge')
    .description('store your tokens for git hosts such as GitHub. Rigs can use them, but never see them');

  addCommand(forge, 'login', 'store your token for a git host. It is read from the terminal, or from stdin')
    .argument('<host>', 'such as github.com')
    .option('--username <name>', 'your user name, if the forge requires one with the token')
    .action(async (host: string, { username, ...flags }: JsonFlag & { username?: string }) => {
      const token = await readSecret('Your token: ');
      const login = await withYard((yard) => yard.forgeLogin(host, { token, username }));
      const text = `Your rigs now use this token for their own repositories on ${login.forge}, if an egress rule allows that host.`;
      await printResult(flags, login, text);
    });

  addCommand(forge, 'ls', 'list the forges that you are logged in to').action((flags: JsonFlag) =>
    withYard(async (yard) => printList(flags, 'logins', await yard.forgeLogins(), { FORGE: (login) => login.forge })),
  );

  addCommand(forge, 'logout', 'forget your token for a forge')
    .argument('<host>')
    .action(async (host: string, flags: JsonFlag) => {
      const login = await withYard((yard) => yard.forgeLogout(host));
      await printResult(flags, login, `Your token for ${login.forge} is forgotten.`);
    });
}

export function addCredentialCommands(program: Command): void {
  addSecretCommands(program);
  addForgeCommands(program);
}
