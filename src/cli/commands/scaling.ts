import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { findPlaces } from '../../home/places.js';
import { RigyardError } from '../../protocol/errors.js';
import { type HostInfo, hostStatus, rigsToDrain } from '../../protocol/hosts.js';
import { counted, formatSize } from '../../protocol/units.js';
import { addCommand } from '../command-tree.js';
import { type Columns, type JsonFlag, print, printJson, printList, printResult, remark } from '../output.js';
import { withYard } from '../session.js';

const POLL_MS = 500;

const COLUMNS: Columns<HostInfo> = {
  NAME: ({ name }) => name,
  ID: ({ id }) => id,
  STATE: hostStatus,
  RIGS: ({ rigs }) => rigs,
  HIBERNATED: ({ hibernated }) => hibernated,
  MEMORY: (host) => `${formatSize(host.reserved_bytes)} of ${formatSize(host.memory_budget_bytes)}`,
  ADDRESS: ({ address }) => address,
  VERSION: ({ version }) => version,
};

function addHosts(program: Command): void {
  const host = program
    .command('host')
    .description('list the servers that share a database, and take one out of service');

  addCommand(host, 'ls', 'list the hosts').action(({ json }: JsonFlag) =>
    withYard(async (yard) => printList({ json }, 'hosts', await yard.hosts(), COLUMNS)),
  );

  addCommand(
    host,
    'drain',
    'send new conversations to other hosts, let the rigs of this one end, and move its hibernated rigs',
  )
    .argument('<host>', 'its name or id')
    .option('--wait', 'return once it has no rigs')
    .action((typed: string, { json, wait }: JsonFlag & { wait?: boolean }) =>
      withYard(async (yard) => {
        let now = await yard.drainHost(typed);
        for (let told = 0; wait && now.draining && rigsToDrain(now) > 0; ) {
          if (told !== rigsToDrain(now))
            remark(
              `Waiting for ${counted((told = rigsToDrain(now)), 'rig')} on ${now.name} to end${now.hibernated > 0 ? ' or move' : ''}.`,
            );
          await sleep(POLL_MS);
          const { id } = now;
          now = (await yard.hosts()).find((each) => each.id === id) ?? { ...now, rigs: 0, hibernated: 0, unmovable: 0 };
        }
        if (!now.draining) throw new RigyardError('cancelled', `The drain of ${now.name} was ended meanwhile.`);
        const left =
          rigsToDrain(now) > 0 ? `is draining, and has ${counted(rigsToDrain(now), 'rig')} left` : 'is drained';
        if (now.unmovable > 0)
          remark(
            `${counted(now.unmovable, 'hibernated rig')} could not be moved. \`rigyard audit --type MoveFailed\` says why.`,
          );
        await printResult({ json }, now, `${now.name} ${left}. \`rigyard host resume\` lets it take new rigs again.`);
      }),
    );

  addCommand(host, 'resume', 'let a drained host take new conversations again')
    .argument('<host>', 'its name or id')
    .action((typed: string, { json }: JsonFlag) =>
      withYard(async (yard) => {
        const resumed = await yard.resumeHost(typed);
        await printResult({ json }, resumed, `${resumed.name} takes new rigs.`);
      }),
    );
}

export function addScalingCommands(program: Command): void {
  addHosts(program);
  program
    .command('store')
    .description("work on the home's database")
    .command('migrate')
    .description("copy this home's SQLite store to an empty PostgreSQL database. Run it again to resume")
    .option('--to <url>', 'default: [store] url')
    .option('--json', 'print JSON')
    .action(async ({ to, json }: JsonFlag & { to?: string }) => {
      const moved = await (await import('../../maintenance/store-migration.js')).migrateStore(findPlaces(), to, remark);
      if (json) return printJson(moved);
      const next = moved.configured ? 'Start the server.' : 'Set [store] url to that database, and start the server.';
      const recordings = moved.blobs > 0 ? ' The bucket holds the recordings.' : '';
      return print(
        `The database holds all ${counted(moved.events, 'event')}, and their hashes are verified.${recordings} ${next} The home's events.db is as it was, and can be removed once the server runs on the new database.`,
      );
    });
}
