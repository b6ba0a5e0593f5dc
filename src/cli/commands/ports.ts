import type { Command } from 'commander';
import type { Rig } from '../../client/rig.js';
import { RigyardError } from '../../protocol/errors.js';
import type { PortInfo } from '../../protocol/ports.js';
import { addCommand } from '../command-tree.js';
import { portNumber } from '../opening.js';
import { type Columns, type JsonFlag, printList, remark, write } from '../output.js';
import { withRig, withYard } from '../session.js';

const COLUMNS: Columns<PortInfo> = {
  PORT: (port) => port.guest_port,
  URL: (port) => port.url ?? 'not forwarded',
  NAMED: (port) => port.name_urls.join(' ') || null,
  LAN: (port) => port.lan_url,
  PROCESS: (port) => (port.listening ? port.process?.slice(0, 80) : 'nothing listens'),
};

function show(id: string, { json }: JsonFlag, work: (rig: Rig) => Promise<PortInfo[]>): Promise<void> {
  return withRig(id, async (rig) => {
    const ports = await work(rig);
    if ((await rig.info()).state !== 'hibernated')
      return printList({ json }, 'ports', ports, COLUMNS, 'Nothing listens in this rig.');
    const columns = { ...COLUMNS, PROCESS: () => 'hibernated: a connection wakes the rig' };
    return printList({ json }, 'ports', ports, columns, 'This rig is hibernated, and has no added port.');
  });
}

async function unshare(rig: Rig, number: number): Promise<PortInfo[]> {
  if ((await rig.ports()).some((each) => each.guest_port === number && each.lan_port))
    return rig.forward(number, { shared: false });
  throw new RigyardError('not_found', `Port ${number} is not shared.`);
}

export function addPortCommands(program: Command): void {
  const port = program.command('port').description("list, forward, share and name a rig's ports");
  const ofRig = (name: string, description: string): Command => addCommand(port, name, description).argument('<rig>');
  const ofPort = (name: string, description: string): Command =>
    ofRig(name, description).argument('<port>', 'its number in the rig', portNumber);

  ofRig('ls', 'list the ports that listen or are forwarded').action((id: string, flags: JsonFlag) =>
    show(id, flags, (rig) => rig.ports()),
  );
  ofPort('add', 'keep a port forwarded, even while nothing listens')
    .option('--to <port>', 'its number on the host (default: the same, if that is free)', portNumber)
    .action((id: string, number: number, flags: JsonFlag & { to?: number }) =>
      show(id, flags, (rig) => rig.forward(number, { host_port: flags.to })),
    );
  ofPort('rm', 'stop forwarding a port').action((id: string, number: number, flags: JsonFlag) =>
    show(id, flags, (rig) => rig.removeForward(number)),
  );
  ofPort('share', 'let anyone on the LAN reach a port').action((id: string, number: number, flags: JsonFlag) =>
    show(id, flags, (rig) => rig.forward(number, { shared: true })),
  );
  ofPort('unshare', 'stop sharing a port on the LAN').action((id: string, number: number, flags: JsonFlag) =>
    show(id, flags, (rig) => unshare(rig, number)),
  );
  ofPort('name', 'serve a port under a name, over HTTP and HTTPS')
    .argument('[name]', "such as myapp.localhost or myapp.test. Leave it out to remove the port's name")
    .action(async (id: string, number: number, name: string | undefined, flags: JsonFlag) => {
      await show(id, flags, (rig) => rig.forward(number, { name: name ?? null }));
      if (name === undefined || flags.json) return;
      if (/\.test\W*$/i.test(name)) remark('A .test name must resolve to 127.0.0.1, as by a line in /etc/hosts.');
      remark('For HTTPS, trust the certificate that `rigyard port ca` prints.');
    });
  port
    .command('ca')
    .description("print the certificate of the CA that signs named ports' HTTPS certificates")
    .action(() => withYard(async (yard) => write(process.stdout, await yard.devCertificate())));
}
