import { createRequire } from 'node:module';
import type { DriverHost, StartDriver } from '../src/protocol/guest-driver.js';
import { redirectLoopback } from './egress.js';
import { agentFolder, defaults, ownKernel } from './identity.js';
import { noteProcesses, spawnUnshielded } from './processes.js';
import { DRIVEN } from './restart.js';
import type { Service } from './service.js';
import { sharedEnv } from './session.js';

const host: DriverHost = {
  folder: agentFolder,
  workdir: () => defaults.workdir,
  redirectLoopback,
  commandEnv: sharedEnv,
  addEnv(variables) {
    Object.assign(defaults.driven, variables);
    Object.assign(defaults.env, variables);
  },
  watchPorts: noteProcesses,
  spawn: (program, args, options) =>
    spawnUnshielded(program, args, {
      detached: true,
      ...options,
      env: { ...defaults.env, ...options?.env, ...DRIVEN },
    }),
};
const started = new Map<string, ReturnType<StartDriver>>();

function driverNamed(name: string): ReturnType<StartDriver> {
  const load = (): { start: StartDriver } => createRequire(process.argv[1] ?? '')(`./${name}.cjs`);
  const serve = started.get(name) ?? load().start(host);
  started.set(name, serve);
  return serve;
}

// Every close of a rig asks it, so a template holds it loaded.
if (ownKernel) driverNamed('project');

/** Hands a request to a surface's own code, which is loaded on first use. */
export const driver: Service<'driver'> = ({ name, request }, stream) => driverNamed(name)(request as never, stream);
