import { resolve } from 'node:path';
import type { Command } from 'commander';
import { invalid } from '../../protocol/errors.js';
import { authorOf, describeAuthor, type TokenInfo } from '../../protocol/principal.js';
import type { TokenRequest } from '../../protocol/requests.js';
import { addCommand } from '../command-tree.js';
import { collectPorts, collectRules, collectWords } from '../opening.js';
import { type Columns, type JsonFlag, print, printJson, printList, printResult, remark } from '../output.js';
import { withYard } from '../session.js';

const COLUMNS: Columns<TokenInfo> = {
  ID: (token) => token.id,
  NAME: (token) => token.name,
  KIND: ({ kind, person, identity }) => (identity ? 'sign-in' : person === null ? kind : `agent of ${person}`),
  ROLE: (token) => token.role,
  WORKSPACE: (token) => token.workspace,
  CONVERSATION: (token) => token.conversation,
  PHONES: (token) => token.phones?.join() ?? null,
  EXPIRES: (token) => token.expires_at ?? 'never',
};

type CreateFlags = JsonFlag &
  Omit<TokenRequest, 'name' | 'expires_in'> & {
    expiresIn?: string;
    hostPort?: number[];
    repository?: string[];
    phone?: string[];
  };

export function addTokenCommands(program: Command): void {
  const token = program.command('token').description('make, list and revoke tokens');

  addCommand(token, 'create', 'make a token, and print it this once')
    .argument('<name>', 'who it is for')
    .option('--kind <kind>', 'person or agent', 'person')
    .option('--role <role>', 'admin, member or viewer (default: member)')
    .option('--workspace <name>', 'default: yours')
    .option('--conversation <id>', "let it see only this conversation's rigs")
    .option('--person <name>', 'the person who is responsible for an agent (default: you)')
    .option('--worktree <dir>', 'grant a host folder, which its rigs get by default', (folder) => resolve(folder))
    .option('--allow <rule>', 'grant an egress rule (repeatable)', collectRules)
    .option('--host-port <n>', "grant a port of the host's loopback (repeatable)", collectPorts)
    .option('--repository <url>', 'let its rigs use your git credential for this repository (repeatable)', collectWords)
    .option(
      '--phone <kind>',
      'let an agent open android or ios rigs without asking a person (repeatable)',
      collectWords,
    )
    .option('--lasting', 'let an agent make rigs lasting')
    .option('--expires-in <time>', 'such as 12h or 30d (default: never)')
    .action((name: string, { json, expiresIn, hostPort, repository, phone, ...request }: CreateFlags) =>
      withYard(async (yard) => {
        const made = await yard.createToken({
          name,
          ...request,
          expires_in: expiresIn,
          host_ports: hostPort,
          repositories: repository,
          phones: phone,
        });
        if (json) return printJson(made);
        remark(
          `Made ${made.id} for ${describeAuthor(authorOf(made))}, as ${made.role} in the workspace ${made.workspace}.`,
        );
        return print(made.token);
      }),
    );

  addCommand(token, 'ls', 'list the tokens that you may revoke').action(({ json }: JsonFlag) =>
    withYard(async (yard) => printList({ json }, 'tokens', await yard.tokens(), COLUMNS)),
  );

  addCommand(token, 'revoke', 'end a token')
    .argument('<id>', 'from `rigyard token ls`; or its name, if no other token has that')
    .action((id: string, { json }: JsonFlag) =>
      withYard(async (yard) => {
        const typed = id.trim().toLowerCase();
        const [named, other] = (await yard.tokens()).filter(({ name }) => name.toLowerCase() === typed);
        if (other) throw invalid(`${other.name} has several tokens. Give the id of one.`);
        const revoked = await yard.revokeToken(named?.id ?? typed);
        await printResult({ json }, revoked, `${revoked.id}, of ${revoked.name}, is revoked.`);
      }),
    );
}
