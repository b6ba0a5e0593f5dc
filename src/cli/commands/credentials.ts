import type { Command } from 'commander';
import { collectWords } from '../opening.js';
import { print, printJson, printTable } from '../output.js';
import { readSecret } from '../prompt.js';
import { type JsonFlag, withYard } from '../session.js';

type Flags = JsonFlag & { workspace?: string };

const tell = (value: object, { json }: JsonFlag, text: string): Promise<void> =>
  json ? printJson(value) : print(text);

function addSecretCommands(program: Command): void {
  const secret = program.command('secret').description('keep secrets that rigs can use, but never see');
  const command = (name: string, description: string): Command =>
    secret
      .command(name)
      .description(description)
      .option('--workspace <name>', 'default: yours')
      .option('--json', 'print JSON');

  command('set', 'set a secret. Its value is read from the terminal, or from stdin')
    .argument('<name>', 'the variable that holds its placeholder in a rig')
    .requiredOption('--host <host>', 'a host that gets the value (repeatable)', collectWords)
    .action(async (name: string, { host: hosts, workspace, ...flags }: Flags & { host: string[] }) => {
      const value = await readSecret(`The value of ${name}: `);
      const set = await withYard((yard) => yard.setSecret(name, { value, hosts }, { workspace }));
      await tell(
        set,
        flags,
        `$${set.name} now stands for it in headers sent over HTTPS to ${set.hosts.join(', ')}, where a rule allows that.`,
      );
    });

  command('ls', 'list the secrets, without their values').action(async ({ workspace, json }: Flags) => {
    const secrets = await withYard((yard) => yard.secrets({ workspace }));
    if (json) return printJson({ secrets });
    return printTable(secrets, { NAME: ({ name }) => name, HOSTS: ({ hosts }) => hosts.join(', ') }, 'There are none.');
  });

  command('rm', 'remove a secret')
    .argument('<name>')
    .action(async (name: string, { workspace, ...flags }: Flags) => {
      const removed = await withYard((yard) => yard.removeSecret(name, { workspace }));
      await tell(removed, flags, `${removed.name} is removed.`);
    });
}

function addForgeCommands(program: Command): void {
  const forge = program.command('forge').description('keep your own tokens for git, which never enter a rig');
  const command = (name: string, description: string): Command =>
    forge.command(name).description(description).option('--json', 'print JSON');

  command('login', 'keep a token for a forge. It is read from the terminal, or from stdin')
    .argument('<host>', 'such as github.com')
    .option('--username <name>', 'for a forge that checks it')
    .action(async (host: string, { username, ...flags }: JsonFlag & { username?: string }) => {
      const token = await readSecret('Your token: ');
      const login = await withYard((yard) => yard.forgeLogin(host, { token, username }));
      await tell(
        login,
        flags,
        `Your rigs now use this token for their own repositories on ${login.forge}, where a rule allows that.`,
      );
    });

  command('ls', 'list the forges that you are logged in to').action(async ({ json }: JsonFlag) => {
    const logins = await withYard((yard) => yard.forgeLogins());
    await (json ? printJson({ logins }) : printTable(logins, { FORGE: (login) => login.forge }, 'There are none.'));
  });

  command('logout', 'forget your token for a forge')
    .argument('<host>')
    .action(async (host: string, flags: JsonFlag) => {
      const login = await withYard((yard) => yard.forgeLogout(host));
      await tell(login, flags, `Your token for ${login.forge} is forgotten.`);
    });
}

export function addCredentialCommands(program: Command): void {
  addSecretCommands(program);
  addForgeCommands(program);
}
