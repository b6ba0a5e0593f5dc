import type { Command } from 'commander';
import { addCommand, addWorkspaceCommand } from '../command-tree.js';
import { collectWords } from '../opening.js';
import { type JsonFlag, printJson, printResult, printTable } from '../output.js';
import { readSecret } from '../prompt.js';
import { withYard } from '../session.js';

type Flags = JsonFlag & { workspace?: string };

function addSecretCommands(program: Command): void {
  const secret = program.command('secret').description('keep secrets that rigs can use, but never see');

  addWorkspaceCommand(secret, 'set', 'set a secret. Its value is read from the terminal, or from stdin')
    .argument('<name>', 'the variable that holds its placeholder in a rig')
    .requiredOption('--host <host>', 'a host that gets the value (repeatable)', collectWords)
    .action(async (name: string, { host: hosts, workspace, ...flags }: Flags & { host: string[] }) => {
      const value = await readSecret(`The value of ${name}: `);
      const set = await withYard((yard) => yard.setSecret(name, { value, hosts }, { workspace }));
      const where = `in headers sent over HTTPS to ${set.hosts.join(', ')}, where a rule allows that`;
      await printResult(flags, set, `$${set.name} now stands for it ${where}.`);
    });

  addWorkspaceCommand(secret, 'ls', 'list the secrets, without their values').action(
    async ({ workspace, json }: Flags) => {
      const secrets = await withYard((yard) => yard.secrets({ workspace }));
      if (json) return printJson({ secrets });
      return printTable(
        secrets,
        { NAME: ({ name }) => name, HOSTS: ({ hosts }) => hosts.join(', ') },
        'There are none.',
      );
    },
  );

  addWorkspaceCommand(secret, 'rm', 'remove a secret')
    .argument('<name>')
    .action(async (name: string, { workspace, ...flags }: Flags) => {
      const removed = await withYard((yard) => yard.removeSecret(name, { workspace }));
      await printResult(flags, removed, `${removed.name} is removed.`);
    });
}

function addForgeCommands(program: Command): void {
  const forge = program.command('forge').description('keep your own tokens for git, which never enter a rig');

  addCommand(forge, 'login', 'keep a token for a forge. It is read from the terminal, or from stdin')
    .argument('<host>', 'such as github.com')
    .option('--username <name>', 'for a forge that checks it')
    .action(async (host: string, { username, ...flags }: JsonFlag & { username?: string }) => {
      const token = await readSecret('Your token: ');
      const login = await withYard((yard) => yard.forgeLogin(host, { token, username }));
      const text = `Your rigs now use this token for their own repositories on ${login.forge}, where a rule allows that.`;
      await printResult(flags, login, text);
    });

  addCommand(forge, 'ls', 'list the forges that you are logged in to').action(async ({ json }: JsonFlag) => {
    const logins = await withYard((yard) => yard.forgeLogins());
    await (json ? printJson({ logins }) : printTable(logins, { FORGE: (login) => login.forge }, 'There are none.'));
  });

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
