import type { Command } from 'commander';
import type { Rigyard } from '../../client/rigyard.js';
import { EVERYONE, type Quota } from '../../protocol/admin.js';
import { authorOf, describeAuthor } from '../../protocol/principal.js';
import { formatSize } from '../../protocol/units.js';
import { addWorkspaceCommand } from '../command-tree.js';
import { type Columns, type JsonFlag, printList, remark } from '../output.js';
import { withYard } from '../session.js';

const COLUMNS: Columns<Quota> = {
  NAME: ({ name }) => name,
  RIGS: ({ rigs }) => rigs ?? 'any',
  MEMORY: ({ memory_bytes }) => (memory_bytes === null ? 'any' : formatSize(memory_bytes)),
};

type Flags = JsonFlag & { workspace?: string; rigs?: string; memory?: string };

const showing = ({ json }: Flags, work: (yard: Rigyard) => Promise<Quota[]>): Promise<void> =>
  withYard(async (yard) => printList({ json }, 'quotas', await work(yard), COLUMNS));

export function addQuotaCommands(program: Command): void {
  const quota = program.command('quota').description("limit a person's or an agent's live rigs and memory");

  addWorkspaceCommand(quota, 'ls', 'list the quotas').action((flags: Flags) =>
    showing(flags, (yard) => yard.quotas({ workspace: flags.workspace })),
  );

  addWorkspaceCommand(quota, 'set', 'replace a quota')
    .argument(
      '<name>',
      "a person, with their agents; an agent, as NAME or 'NAME (agent of PERSON)'; or '*' for each person with no quota of their own",
    )
    .option('--rigs <count>', 'how many rigs may be live at once')
    .option('--memory <size>', 'the total memory of their live rigs, such as 8GB')
    .action((name: string, flags: Flags) => {
      const { rigs, memory, workspace } = flags;
      return showing(flags, async (yard) => {
        const quotas = await yard.setQuota(name, { rigs, memory }, { workspace });
        const known = [
          EVERYONE,
          ...(await yard.tokens()).flatMap((token) => [
            token.name,
            token.person ?? '',
            describeAuthor(authorOf(token)),
          ]),
        ];
        if (!known.some((each) => each.toLowerCase() === name.trim().toLowerCase()))
          remark(`No one is called ${name} at present. \`rigyard token ls\` lists the names.`);
        return quotas;
      });
    });

  addWorkspaceCommand(quota, 'rm', 'remove a quota')
    .argument('<name>')
    .action((name: string, flags: Flags) =>
      showing(flags, (yard) => yard.removeQuota(name, { workspace: flags.workspace })),
    );
}
