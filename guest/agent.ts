import { errnoOf, messageOf } from '../src/protocol/errors.js';
import type { GuestService } from '../src/protocol/guest-services.js';
import { LinkError, type LinkStream } from '../src/protocol/link.js';
import { activity } from './activity.js';
import { briefingServices } from './briefing.js';
import { driver } from './drivers.js';
import { startEgress } from './egress.js';
import { exec } from './exec.js';
import { fileServices } from './files.js';
import { areProgramsFrozen, untilThawed } from './freezer.js';
import { identityServices, onHost, ownKernel } from './identity.js';
import { jobServices } from './jobs.js';
import { LastingStream, lastingServices } from './lasting-streams.js';
import { measureLink } from './measure.js';
import { portServices } from './ports.js';
import { endCommands, noteProcesses } from './processes.js';
import { endDrivenPrograms, restarted } from './restart.js';
import type { Service, Services } from './service.js';
import { removeSpills, spillServices } from './spill.js';
import { terminalServices } from './terminals.js';
import { serveOnSerialPort, serveOnSocket } from './transports.js';
import { warmingServices } from './warming.js';

const services: Services<GuestService> = {
  ...identityServices,
  ...fileServices,
  ...jobServices,
  ...terminalServices,
  ...portServices,
  ...spillServices,
  ...lastingServices,
  activity,
  exec,
  ...briefingServices,
  driver,
  ...warmingServices,
  'link.measure': measureLink,
};

async function serve(name: string, opened: LinkStream): Promise<void> {
  let stream = opened;
  try {
    if (!Object.hasOwn(services, name)) throw new LinkError('ENOSERVICE', name);
    // The server is trusted to send each service its own kind of request.
    const service = services[name as GuestService] as Service<never>;
    const request = (await opened.readMessage()) as { lasting?: string } | null;
    if (request?.lasting) stream = new LastingStream(request.lasting, opened);
    // A command that started now would be in the snapshot, and not be frozen.
    if (areProgramsFrozen() && !Object.hasOwn(identityServices, name)) await untilThawed();
    const reply = await service(request as never, stream);
    if (reply !== undefined) await stream.sendMessage(reply);
    await stream.end();
    stream.close();
  } catch (error) {
    stream.close(new LinkError(errnoOf(error) ?? 'EFAILED', messageOf(error)));
  }
}

process.title = 'rigyard-agent';
// The agent's end is the end of its jobs and terminals, which one failed request is not worth. This goes to the console.
process.on('uncaughtException', (error) => console.error(error));
// A login prompt may hang the console up later. From then on, opening it or reporting to it would fail, without end.
process.stderr.on('error', () => {});
// Node would open its inspector.
process.on('SIGUSR1', () => {});

if (restarted) {
  endDrivenPrograms();
  noteProcesses();
}

const currentEnd = (ownKernel ? serveOnSerialPort : serveOnSocket)((name, stream) => void serve(name, stream));
if (onHost) {
  process.on('SIGTERM', () => {
    endCommands();
    removeSpills();
    process.exit();
  });
} else startEgress(() => currentEnd()?.link);
