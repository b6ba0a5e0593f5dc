import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import * as Effect from 'effect/Effect';
import type { Availability } from '../../actors/host/machine.js';
import { ENCLOSURE_WARNINGS } from '../../protocol/rig.js';
import type { Images } from '../images/images.js';
import { freezeJail, thawJail } from '../jail/freezer.js';
import type { Driver, Prepared } from '../machines/driver.js';
import { LINK_SOCKET } from '../machines/handshake.js';
import type { Keeper } from '../machines/keeper.js';
import { step } from '../machines/task.js';

/** The variables with which the server reaches its store, its bucket and its plugins' services. */
const SERVERS_OWN = /^(RIGYARD_|NODE_CHANNEL_|AWS_|PG[A-Z]|CREDENTIALS_DIRECTORY$)/;

const workdirOf = (keeper: Keeper): string => join(keeper.folder, 'workspace');

/** `around` gives the machine's command, from that of the agent. */
export async function prepareOnHost(
  images: Images,
  around: (agent: string[], keeper: Keeper) => Promise<string[]>,
): Promise<Prepared> {
  const agent = join((await images.agent()).folder, 'files/agent.cjs');
  const inherited = Object.entries(process.env).flatMap(([name, value]) =>
    value === undefined || SERVERS_OWN.test(name)
      ? []
      : [[name, /_proxy$/i.test(name) ? value.replace(/[^/]*@/, '') : value]],
  );
  return {
    accelerator: null,
    image: null,
    surroundings: (keeper) => ({ env: Object.fromEntries(inherited), workdir: workdirOf(keeper) }),
    launch: (keeper, deadline) =>
      step(() => mkdir(workdirOf(keeper)).then(() => around([process.execPath, agent, 'native'], keeper))).pipe(
        Effect.flatMap((command) => keeper.launch(command, deadline, [LINK_SOCKET])),
      ),
  };
}

/** The guest agent as a plain process of the server's user. Nothing encloses it; only its working folder is thrown away. */
export class NativeDriver implements Driver {
  readonly name = 'native';
  readonly enclosure = 'none';
  readonly freeze = freezeJail;
  readonly thaw = thawJail;

  constructor(private readonly images: Images) {}

  async check(): Promise<Availability> {
    return { available: true, detail: `${ENCLOSURE_WARNINGS.none}, once the owner has confirmed` };
  }

  prepare(): Promise<Prepared> {
    return prepareOnHost(this.images, async (agent) => agent);
  }
}
