import { existsSync, readFileSync } from 'node:fs';
import type { Command } from 'commander';
import type { Verdict } from '../../protocol/verdict.js';
import { addCommand } from '../command-tree.js';
import { type JsonFlag, print, printResult, remark } from '../output.js';
import { Progress } from '../progress.js';
import { withYard } from '../session.js';

/** The home's own log is read from its file: a damaged one may not let a server start, and none need be trusted. */
async function verdictOn(seal: string | undefined): Promise<Verdict> {
  using progress = new Progress('checking the log');
  if (process.env.RIGYARD_URL?.trim()) return await withYard((yard) => yard.verifyAudit(seal));
  return await (await import('../../maintenance/check-home.js')).checkHome(seal, progress.reach);
}

export function addVerifyCommands(audit: Command): void {
  addCommand(
    audit,
    'verify',
    'name the first event that was changed, removed or reordered. Exits with 1 if there is one',
  )
    .option('--seal <seal>', 'also check the log against an earlier seal, given as text or as a file')
    .action(async ({ seal, json }: JsonFlag & { seal?: string }) => {
      const verdict = await verdictOn(seal && existsSync(seal) ? readFileSync(seal, 'utf8') : seal);
      if (verdict.fault) process.exitCode = 1;
      const whole = `The log is whole: ${verdict.events} events${seal ? ', and it agrees with the seal' : ''}.`;
      await printResult({ json }, verdict, verdict.fault?.detail ?? whole);
    });

  audit
    .command('seal')
    .description('verify the log, and print a checksum of it (a seal) to keep elsewhere')
    .action(async () => {
      const { fault, seal } = await verdictOn(undefined);
      if (seal) return print(seal);
      process.exitCode = 1;
      remark(`The log has a fault, so no seal was made. ${fault?.detail}`);
    });
}
