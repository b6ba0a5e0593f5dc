import { constants } from 'node:fs';
import { copyFile, truncate, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import * as Effect from 'effect/Effect';
import { runProgram } from '../../plugin/programs.js';
import type { Jailer, JailPlan } from '../jailers/jailer.js';
import { LINK_SOCKET } from '../machines/handshake.js';
import type { Keeper } from '../machines/keeper.js';
import { step, type Task } from '../machines/task.js';
import { type Instance, qemuCommand, readsTemplatesInPlace, type Shape } from './command-line.js';
import { confinedQemu } from './confinement.js';
import { QMP_SOCKET } from './qmp.js';
import { STDIN_FOR_OPEN_POLICY, stdinForOpenProgram } from './stdin-for-open.js';

/** In a machine's folder: its overlay, and where its QEMU writes the devices' state and the next layer of its disk. */
export const DISK = 'disk';
export const DEVICES = 'devices';
export const NEXT_LAYER = 'next-layer';
/** In a template or a snapshot: what QEMU loads beside the memory. */
export const STATE = 'state';
const SOCKETS = [LINK_SOCKET, QMP_SOCKET];
const NEXT_FD = 3 + SOCKETS.length;
/** Run inside the jail, so that both files are opened through its read-only mount. */
const WITH_TEMPLATE_OPEN = `ram=$1 state=$2; shift 2; exec "$@" <"$ram" ${NEXT_FD}<"$state"`;

export interface Launch {
  keeper: Keeper;
  jailer: Jailer;
  shape: Shape;
  deadline: number;
}

/** QEMU in a jail where it can write its own disk, and nothing that another machine reads. `more.argv` is put before it. */
function commandOf({ keeper, jailer, shape }: Launch, instance: Instance, more: Partial<JailPlan>): string[] {
  const { root, kit, agent } = shape.parts;
  return confinedQemu(jailer, shape.qemu, shape.accelerator, {
    ...more,
    argv: [...(more.argv ?? []), ...qemuCommand(shape, instance)],
    readOnly: [root.folder, kit.folder, agent.folder, ...(more.readOnly ?? [])],
    writable: [instance.disk, ...(more.writable ?? [])],
    socketFolder: keeper.socketFolder,
    fdCount: SOCKETS.length,
  });
}

/** Starts QEMU from the kernel, with its memory in a file. */
export function launchCold(launch: Launch, disk: string, ram: string): Task {
  const { keeper, deadline } = launch;
  const instance: Instance = { disk, ram: { path: ram, mode: 'shared' }, incoming: false };
  const command = commandOf(launch, instance, { writable: [ram, keeper.socketFolder] });
  return keeper.launch(command, deadline, SOCKETS);
}

/** Gives the machine its own copy of a saved overlay, and the files that its QEMU writes during a save. */
async function layOutFiles({ folder }: Keeper, saved: string): Promise<{ disk: string; outputs: string[] }> {
  const disk = join(folder, DISK);
  const outputs = [DEVICES, NEXT_LAYER].map((name) => join(folder, name));
  const copying = copyFile(join(saved, DISK), disk, constants.COPYFILE_FICLONE);
  await Promise.all([copying, ...outputs.map((path) => writeFile(path, ''))]);
  return { disk, outputs };
}

/** An empty qcow2 file. QEMU's command line names what lies below it. */
export function createOverlay(path: string, bytes: number): Promise<unknown> {
  return runProgram('qemu-img', ['create', '-q', '-f', 'qcow2', path, String(bytes)]);
}

/** Makes a file of that size, which takes no room until it is written. */
export async function createSparse(path: string, bytes: number): Promise<void> {
  await writeFile(path, '');
  await truncate(path, bytes);
}

/** Starts QEMU from the kernel, on a saved guest's disk. */
export function launchOnDisk(launch: Launch, saved: string, layers: string[]): Task {
  return Effect.gen(function* () {
    const { keeper, shape, deadline } = launch;
    const { disk, outputs } = yield* step(() => layOutFiles(keeper, saved));
    const ram = join(keeper.folder, 'ram');
    yield* step(() => createSparse(ram, shape.memoryBytes));
    const instance: Instance = { disk, layers, ram: { path: ram, mode: 'private' }, incoming: false };
    const command = commandOf(launch, instance, {
      readOnly: [saved, keeper.socketFolder],
      writable: [ram, ...outputs],
    });
    yield* keeper.launch(command, deadline, SOCKETS);
  });
}

/** Starts QEMU on a saved guest's memory, waiting for its state. Gives the address from which it can load that. */
export function launchOnSaved(launch: Launch, saved: string, layers: string[], ram: string): Task<string> {
  return Effect.gen(function* () {
    const { keeper, shape, deadline } = launch;
    const state = join(saved, STATE);
    const { disk, outputs } = yield* step(() => layOutFiles(keeper, saved));
    const mode = readsTemplatesInPlace(shape.qemu) ? 'read-only' : 'private';
    const instance: Instance = { disk, layers, ram: { path: ram, mode }, incoming: true };
    const files = { readOnly: [...new Set([saved, dirname(ram)]), keeper.socketFolder], writable: outputs };
    if (mode === 'read-only') {
      yield* keeper.launch(commandOf(launch, instance, files), deadline, SOCKETS);
      return `file:${state}`;
    }

    const command = commandOf(launch, instance, {
      ...files,
      argv: ['/bin/sh', '-c', WITH_TEMPLATE_OPEN, 'sh', ram, state],
      seccomp: { programFd: NEXT_FD, policy: STDIN_FOR_OPEN_POLICY },
    });
    yield* keeper.launch(command, deadline, SOCKETS, stdinForOpenProgram(shape.qemu.arch));
    return `fd:${NEXT_FD}`;
  });
}
