// The browser's driver. It runs inside the guest's agent, where a round trip to the page costs least.
import { cpSync, mkdirSync } from 'node:fs';
import { guestCertificates } from '../../shared/driver/certificates.js';
import { Sound, startSoundServer } from '../../shared/driver/sound.js';
import type { StartDriver } from '../../../plugin/guest-side.js';
import { DOWNLOADS, type DriverRequest, type EngineName, type StartRequest } from '../wire.js';
import { launchChromium } from './chromium/chromium.js';
import type { Engine, Launch } from './engine.js';
import { Recorder } from './recorder.js';
import { launchFirefox } from './firefox/firefox.js';
import { LivePicture } from './live-picture.js';
import { ifInstalled } from './optional.js';
import { Reader } from './reader.js';
import { runStep } from './run-step.js';
import { Session } from './session.js';
import { Viewer } from './viewer.js';
import { warmUp } from './warm-up.js';
import { launchWebKit } from './webkit/webkit.js';

const LAUNCHERS: Record<EngineName, (launch: Launch) => Promise<Engine>> = {
  chromium: launchChromium,
  firefox: launchFirefox,
  webkit: launchWebKit,
};
const MAX_READERS = 32;
/** The first start of an emulated browser is slower again than its later steps. */
const WARMING_PACE = 3;

export const start: StartDriver = (host) => {
  const readers = new Map<string, Reader>();
  const sound = new Sound(host);
  let running: { session: Session; picture: LivePicture } | undefined;

  async function setUp({ engine }: StartRequest): Promise<NonNullable<typeof running>> {
    mkdirSync(DOWNLOADS, { recursive: true });
    cpSync(`${host.folder}/fonts.conf`, '/etc/fonts/local.conf');
    host.redirectLoopback();
    await ifInstalled(startSoundServer(host));
    const session = new Session(host, LAUNCHERS[engine]);
    return { session, picture: new LivePicture(session) };
  }

  function readerNamed(name: string, session: Session): Reader {
    const reader = readers.get(name) ?? new Reader(session);
    readers.delete(name);
    readers.set(name, reader);
    if (readers.size > MAX_READERS) readers.delete(readers.keys().next().value ?? '');
    return reader;
  }

  return async (request: DriverRequest, stream) => {
    if (request.op === 'warm' || request.op === 'begin') {
      const { session } = (running ??= await setUp(request));
      session.pace = request.pace * (request.op === 'warm' ? WARMING_PACE : 1);
      if (request.op === 'warm') await warmUp(session, stream.closed);
      else await session.begin(guestCertificates());
      return {};
    }
    if (!running) throw new Error('The browser has not been started.');
    const { session, picture } = running;
    if (request.op === 'step') return runStep(session, readerNamed(request.reader, session), request, stream.closed);
    if (request.op === 'record') return new Recorder(session, picture, stream).serve();
    return new Viewer(session, stream).serve(picture, sound);
  };
};
