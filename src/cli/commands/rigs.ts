import type { Command } from 'commander';
import { invalid } from '../../protocol/errors.js';
import { describeOutcome } from '../../protocol/rescues.js';
import { ENCLOSURE_WARNINGS, type RigInfo } from '../../protocol/rig.js';
import { formatDuration, formatSize } from '../../protocol/units.js';
import { addCommand } from '../command-tree.js';
import { collect, labelsOf, type MachineFlags, openRig, withMachineFlags } from '../opening.js';
import { type Columns, type JsonFlag, printJson, printResult, printTable } from '../output.js';
import { findRig, interruption, withRig, withYard } from '../session.js';
import { printWaiting } from './rescues.js';

function backendOf({ backend, accelerator, enclosure }: RigInfo): string {
  const how = ENCLOSURE_WARNINGS[enclosure] ?? (accelerator === 'tcg' ? 'emulated' : accelerator);
  return how ? `${backend} (${how})` : backend;
}

export const RIG_COLUMNS: Columns<RigInfo> = {
  ID: (rig) => rig.id,
  SURFACE: (rig) => (rig.engine ? `${rig.surface} (${rig.engine})` : rig.surface),
  STATE: (rig) => (rig.stage ? `${rig.state}: ${rig.stage}` : rig.state),
  LASTS: (rig) => (rig.lasting ? `until ${rig.expires_at.slice(0, 10)}` : null),
  BACKEND: backendOf,
  MEMORY: (rig) => formatSize(rig.memory_bytes),
  CONVERSATION: (rig) => rig.conversation,
  SLOT: (rig) => rig.slot,
  CONTROL: (rig) => rig.controller?.name,
  AGE: (rig) => formatDuration(Math.max(1, Math.round((Date.now() - Date.parse(rig.opened_at)) / 1000)) * 1000),
};

type OpenFlags = JsonFlag &
  MachineFlags &
  Partial<Record<'conversation' | 'slot' | 'engine' | 'device', string>> &
  Partial<Record<'ownInstance' | 'lasting' | 'steps', boolean>>;

const printRig = (flags: JsonFlag, rig: RigInfo, what: string): Promise<void> =>
  printResult(flags, rig, `${rig.id} ${what}`);

/** `RIG:PATH` names a place in a rig. A host path with a colon in it can start with `./`. */
function inRig(place: string): { rig: string; path: string } | undefined {
  const [, rig, path] = /^((?:rig_)?[0-9a-f]+):(.*)$/is.exec(place) ?? [];
  return rig === undefined ? undefined : { rig, path: path || '.' };
}

export function addRigCommands(program: Command): void {
  withMachineFlags(addCommand(program, 'open', 'open a rig, and print its id'))
    .argument('[surface]', 'the kind of rig: terminal, browser, computer, android or ios', 'terminal')
    .option('--conversation <id>', "join this conversation's rig, if it has one")
    .option('--engine <name>', 'for a browser: chromium, firefox or webkit')
    .option('--slot <name>', 'a name that tells this rig from others of its kind in the conversation')
    .option('--device <name>', "for android, a serial or a virtual device's name; for ios, a kind of simulator")
    .option('--own-instance', 'for android: start a read-only instance, whose state is thrown away')
    .option('--lasting', 'hibernate the rig where it would close, so that you can come back to it')
    .option('--steps', 'take a checkpoint after each change. Default: on for a lasting rig, and for an agent')
    .option('--no-steps', 'take no such checkpoints')
    .action(
      (
        surface: string,
        { json, conversation, slot, engine, device, ownInstance, lasting, steps, ...flags }: OpenFlags,
      ) =>
        withYard(async (yard) => {
          const request = { surface, conversation, slot, engine, device, own_instance: ownInstance, lasting, steps };
          const info = await (await openRig(yard, flags, request, interruption())).info();
          await printResult({ json }, info, info.id);
        }),
    );

  addCommand(program, 'ls', 'list the live rigs, and the work that was saved from closed rigs')
    .option('--label <name[=value]>', 'only the rigs with this label (repeatable)', collect)
    .action(({ json, label }: JsonFlag & { label?: string[] }) =>
      withYard(async (yard) => {
        const [rigs, rescues] = await Promise.all([
          yard.rigs({ labels: labelsOf(label ?? [], true as const) }),
          label ? [] : yard.rescues(),
        ]);
        const isSpread = new Set(rigs.map(({ host }) => host)).size > 1;
        const columns: Columns<RigInfo> = isSpread ? { ...RIG_COLUMNS, HOST: ({ host }) => host } : RIG_COLUMNS;
        const waiting = rescues.filter(({ carried }) => !carried);
        if (json) return printJson({ rigs, ...(waiting.length > 0 && { rescues: waiting }) });
        await printTable(rigs, columns, label ? 'No rig has that label.' : 'No rigs are open.');
        await printWaiting(waiting);
      }),
    );

  addCommand(program, 'cp', 'copy a file or folder into or out of a rig')
    .argument('<from>', 'a host path, - for stdin, or RIG:PATH')
    .argument('<to>', 'a host path, - for stdout, or RIG:PATH')
    .action(async (from: string, to: string, { json }: JsonFlag) => {
      const { copyIn, copyOut } = await import('../copy.js');
      const source = inRig(from);
      const target = inRig(to);
      if (source && !target) await withRig(source.rig, (rig) => copyOut(rig, source.path, to, interruption()));
      else if (target && !source) await withRig(target.rig, (rig) => copyIn(rig, from, target.path));
      else throw invalid('Exactly one of the two paths must be in a rig, written as RIG:PATH.');
      if (json && to !== '-') await printJson({ from, to });
    });

  addCommand(program, 'park', 'freeze a rig until its next action')
    .argument('<rig>')
    .action((id: string, flags: JsonFlag) =>
      withRig(id, async (rig) => {
        const info = await rig.park();
        const note = info.park === 'freezes' ? '' : ' Only its view is paused: its apps run on.';
        const isAsleep = info.state === 'hibernating' || info.state === 'hibernated';
        await printRig(flags, info, isAsleep ? `is ${info.state}, and stays so.` : `is parked.${note}`);
      }),
    );

  addCommand(program, 'control', 'take control of a rig, so that others can only observe')
    .argument('<rig>')
    .option('--release', 'hand control back')
    .action((id: string, flags: JsonFlag & { release?: boolean }) =>
      withRig(id, async (rig) => {
        if (flags.release) return printRig(flags, await rig.releaseControl(), 'is handed back.');
        const info = await rig.takeControl();
        return printRig(flags, info, 'is yours, until you release it or leave it alone for 2 minutes.');
      }),
    );

  addCommand(program, 'close', 'close rigs, and throw their disks away. Work that was not carried back is saved first')
    .argument('<rig...>')
    .option('--discard', 'save none of their work')
    .action((ids: string[], flags: JsonFlag & { discard?: boolean }) =>
      withYard(async (yard) => {
        for (const rig of await Promise.all(ids.map((id) => findRig(yard, id)))) {
          const info = await rig.close({ discard: flags.discard });
          const ending = info.state === 'failed' ? 'had failed.' : 'is closed.';
          await printRig(flags, info, `${ending} ${describeOutcome(info)}`.trim());
        }
      }),
    );
}
