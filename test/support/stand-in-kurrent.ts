import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { freePort } from './outside.js';

// The client's own gRPC library, and its own definitions of the messages.
const require = createRequire(createRequire(import.meta.url).resolve('@kurrent/kurrentdb-client'));
const { Server, ServerCredentials, status } = require('@grpc/grpc-js');
const generated = (name) => require(`../generated/kurrentdb/protocols/v1/${name}`);
const { StreamsService } = generated('streams_grpc_pb');
const { AppendResp, ReadResp } = generated('streams_pb');
const { StreamIdentifier, UUID } = generated('shared_pb');

const RECORD_BYTES = 100;
const BACKWARDS = 1;

const nameOf = (options) => Buffer.from(options.getStreamIdentifier().getStreamName_asU8()).toString();

function replyOf({ stream, revision, position, type, data, metadata }) {
  const event = new ReadResp.ReadEvent.RecordedEvent()
    .setId(new UUID().setString(crypto.randomUUID()))
    .setStreamIdentifier(new StreamIdentifier().setStreamName(Buffer.from(stream)))
    .setStreamRevision(`${revision}`)
    .setCommitPosition(`${position}`)
    .setPreparePosition(`${position}`)
    .setData(data)
    .setCustomMetadata(metadata);
  event.getMetadataMap().set('type', type).set('content-type', 'application/octet-stream');
  return new ReadResp().setEvent(new ReadResp.ReadEvent().setEvent(event));
}

/**
 * Answers KurrentDB's two calls from memory, on loopback. It shows that the real client is driven as intended.
 * It is no evidence of how a real server behaves.
 */
export class StandInKurrent {
  /** With `hang`, calls get no answer. With `deny`, they are refused. */
  mood: 'answer' | 'hang' | 'deny' = 'answer';
  /** The header of the last read. */
  authorization;
  port = 0;
  private log = [];
  private server;

  get url() {
    return `kurrentdb://127.0.0.1:${this.port}?tls=false&discoveryInterval=1`;
  }

  /** On the same port as before, with the same log. */
  async start() {
    const server = (this.server = new Server());
    server.addService(StreamsService, {
      read: (call) => this.read(call),
      append: (call, answer) => this.append(call, answer),
    });
    this.port ||= await freePort();
    await promisify(server.bindAsync.bind(server))(`127.0.0.1:${this.port}`, ServerCredentials.createInsecure());
    onTestFinished(() => server.forceShutdown());
    return this;
  }

  stop() {
    this.server.forceShutdown();
  }

  add(stream, type, data = Buffer.from('{}'), metadata = Buffer.alloc(0)) {
    const position = (this.log.length + 1) * RECORD_BYTES;
    this.log.push({ stream, revision: this.eventsOf(stream).length, position, type, data, metadata });
    return position;
  }

  private eventsOf(stream) {
    return this.log.filter((event) => event.stream === stream);
  }

  private read(call) {
    [this.authorization] = call.metadata.get('authorization');
    if (this.mood === 'hang') return;
    if (this.mood === 'deny') return call.emit('error', { code: status.UNAUTHENTICATED });
    const options = call.request.getOptions();
    let events;
    if (options.hasStream()) {
      events = this.eventsOf(nameOf(options.getStream()));
      if (events.length === 0) call.write(new ReadResp().setStreamNotFound(new ReadResp.StreamNotFound()));
      events = events.slice(Number(options.getStream().getRevision()));
    } else {
      const from = Number(options.getAll().getPosition()?.getCommitPosition() ?? 0);
      if (from % RECORD_BYTES !== 0 && from < this.log.length * RECORD_BYTES)
        return call.emit('error', { code: status.UNKNOWN });
      const [prefix = ''] = options.getFilter()?.getStreamIdentifier().getPrefixList() ?? [];
      events = this.log.filter(({ stream, position }) => position >= from && stream.startsWith(prefix));
    }
    if (options.getReadDirection() === BACKWARDS) events.reverse();
    for (const event of events.slice(0, Number(options.getCount()))) call.write(replyOf(event));
    call.end();
  }

  private async append(call, answer) {
    const [head, ...proposed] = await call.toArray();
    const options = head.getOptions();
    const stream = nameOf(options);
    if (this.eventsOf(stream).length !== (options.hasNoStream() ? 0 : Number(options.getRevision()) + 1))
      return answer(null, new AppendResp().setWrongExpectedVersion(new AppendResp.WrongExpectedVersion()));
    const last = proposed
      .map((each) => each.getProposedMessage())
      .map((each) => this.add(stream, each.getMetadataMap().get('type'), each.getData(), each.getCustomMetadata()))
      .at(-1);
    const position = new AppendResp.Position().setCommitPosition(`${last}`).setPreparePosition(`${last}`);
    answer(null, new AppendResp().setSuccess(new AppendResp.Success().setPosition(position)));
  }
}
