import type { Command } from 'commander';
import { findPlaces, type Places } from '../../home/places.js';
import { invalid } from '../../protocol/errors.js';
import { counted, formatSize } from '../../protocol/units.js';
import { addCommand } from '../command-tree.js';
import { type JsonFlag, print, printJson, printResult, printTable, remark } from '../output.js';
import { withProgress } from '../progress.js';
import { interruption } from '../session.js';
import { readSettings } from './host.js';

/** Someone whose other commands go to a server elsewhere would take these to go there too. */
async function ownPlaces(): Promise<Places> {
  const places = findPlaces();
  const url = process.env.RIGYARD_URL?.trim().replace(/\/$/, '');
  if (!url || (await import('../../home/server-file.js')).readServerFile(places)?.url === url) return places;
  throw invalid(
    `This works on the files of ${places.home}, and RIGYARD_URL names another server. Run it on that server's host, or unset RIGYARD_URL.`,
  );
}

function reportOmissions(lacks: readonly string[]): void {
  for (const lack of lacks) remark(`Not in the backup: ${lack}`);
}

export function addHomeCommands(program: Command): void {
  addCommand(program, 'backup', "write the server's home folder to one file. The server can keep running")
    .argument('[file]', 'the file to write, or a folder to create it in', '.')
    .option('--disks', 'also imported disks and checkpoints, which can take many gigabytes', false)
    .option('--no-recordings', 'leave out the recordings')
    .action(async (to: string, { json, ...parts }: JsonFlag & { disks: boolean; recordings: boolean }) => {
      const places = await ownPlaces();
      const { makeBackup } = await import('../../maintenance/backup/make-backup.js');
      const made = await withProgress('backing up', (watcher) =>
        makeBackup(places, { to, ...parts, watcher, signal: interruption() }),
      );
      reportOmissions(made.lacks);
      if (made.holds_key)
        remark("The backup holds the secret key: whoever reads it gets every secret, and the owner's token. Guard it.");
      await printResult({ json }, made, `${made.file} (${formatSize(made.bytes)})`);
    });

  addCommand(program, 'restore', "replace the server's home folder with a backup. Stop the server first")
    .argument('<file>')
    .option('--force', 'even if the home has data, which is then moved aside', false)
    .action(async (file: string, { json, force }: JsonFlag & { force: boolean }) => {
      const places = await ownPlaces();
      const { restoreBackup } = await import('../../maintenance/backup/restore-backup.js');
      const restored = await withProgress('waiting for the home', (watcher) =>
        restoreBackup(places, { file, force, watcher, signal: interruption() }),
      );
      const { made_at, events, ended, replaced, lacks } = restored;
      reportOmissions(lacks);
      if (events === null)
        remark('This home is now the host that was backed up. Do not run the original host at the same time.');
      if (ended.length > 0) remark(`These rigs were live then, and have ended: ${ended.join(', ')}.`);
      if (replaced)
        remark(`What the backup replaced is in ${replaced}. Remove that folder once you have checked the restore.`);
      const log = events === null ? '' : ` Its log is whole: ${counted(events, 'event')}.`;
      await printResult({ json }, restored, `${places.home} is as it was at ${made_at}.${log}`);
    });

  addCommand(program, 'prune', 'delete the files that have expired, or that can be built again')
    .option('-n, --dry-run', 'only list what would be deleted', false)
    .action(async ({ json, dryRun }: JsonFlag & { dryRun: boolean }) => {
      const places = await ownPlaces();
      const settings = await readSettings();
      const { prune } = await import('../../maintenance/prune.js');
      const found = await withProgress('measuring', ({ stage }) => prune(places, settings, { dryRun, stage }));
      const bytes = found.reduce((sum, each) => sum + each.bytes, 0);
      if (json) return printJson({ dry_run: dryRun, surplus: found, bytes });
      await printTable(
        found,
        { WHAT: ({ what }) => what, SIZE: (each) => formatSize(each.bytes), WHY: ({ why }) => why },
        'There is nothing to remove.',
      );
      if (found.length > 0) await print(`${formatSize(bytes)} ${dryRun ? 'would be' : 'was'} freed.`);
    });
}
