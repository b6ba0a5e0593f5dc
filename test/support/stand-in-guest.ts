import { PassThrough } from 'node:stream';
import { FrameReader } from '../../src/adapters/link/frames.js';
import { Mux } from '../../src/adapters/link/mux.js';
import { PROJECT_CODE_VERSION } from '../../src/protocol/project.js';

/** Gives the near end of a link in memory. `serve` gets each stream that is opened on it. */
export function linkTo(serve) {
  const pipes = [new PassThrough(), new PassThrough()];
  const ends = [new Mux('host', pipes[1], () => {}), new Mux('guest', pipes[0], (...opened) => void serve(...opened))];
  for (const [index, pipe] of pipes.entries()) {
    const reader = new FrameReader();
    pipe.on('data', (bytes) => {
      reader.push(bytes);
      for (let frame = reader.next(); frame; frame = reader.next()) ends[index].receive(frame);
    });
  }
  return ends[0];
}

/** It has what any action that sends a body looks for in a reply. */
const REPLY = { exit_code: 0, signal: null, timed_out: false, size: 0, path: '/dropped' };

/** An agent that notes all the input that it gets, and answers at its end. A command prints, and a file never ends. */
export class ListeningGuest {
  received = '';
  inputEnded = false;
  opened = 0;
  /** How many streams the server closed before they were answered. */
  cancelled = 0;

  link() {
    return linkTo((service, stream) => this.serve(service, stream).catch(() => this.cancelled++));
  }

  private async serve(service, stream) {
    const { request, command, argv = [command] } = await stream.readMessage();
    if (request?.step === 'version') {
      await stream.send(Buffer.from(String(PROJECT_CODE_VERSION)));
      return stream.sendMessage(REPLY);
    }
    if (service === 'lasting.attach')
      await stream.sendMessage({ lasting: 'attached', input_bytes: this.received.length });
    if (service === 'exec') await stream.send(Buffer.from('private output'));
    if (service === 'port.connect') await stream.sendMessage({});
    if (service === 'file.read') await stream.sendMessage({ size: 0, mode: 0o644 });
    this.opened++;
    while (service === 'file.read' || argv.at(-1) === 'yes') {
      await stream.send(Buffer.from('private output'));
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
    for await (const item of stream) if (item.channel !== 'message') this.received += item.bytes;
    this.inputEnded = true;
    await (service === 'port.connect' ? stream.end() : stream.sendMessage(REPLY));
  }
}

/** Gives each machine that the stand-in backend starts or adopts a link to a guest of its own. */
export function withListeningGuests(backend) {
  const start = backend.start.bind(backend);
  const adopt = backend.adopt;
  const connect = (machine) => {
    machine.listener ??= new ListeningGuest();
    return Object.assign(machine, { link: machine.listener.link(), replyTimeoutMs: 120_000 });
  };
  backend.start = async (...given) => connect(await start(...given));
  backend.adopt = async (id) => connect(await adopt(id));
  return backend;
}
