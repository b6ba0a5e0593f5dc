import { createHash } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import pLimit from 'p-limit';
import { runTool, wordsOf } from '../shared/phone/host-tool.js';
import { RigyardError } from '../../plugin/index.js';

/** The release whose source this driver follows. Its publisher's repository holds no checksum, so none is pinned here. */
const VERSION = '16.7.0';
const BUILD = `WebDriverAgentRunner-Build-Sim-${process.arch === 'arm64' ? 'arm64' : 'x86_64'}.zip`;
const RELEASE_URL = `https://github.com/appium/WebDriverAgent/releases/download/v${VERSION}/${BUILD}`;
export const BRIDGE_ID = 'com.facebook.WebDriverAgentRunner.xctrunner';

const APP = 'WebDriverAgentRunner-Runner.app';
const FETCH_MS = 10 * 60_000;
const MAX_BYTES = 500 * 1024 ** 2;

/** WebDriverAgent's app, in the home. */
export class BridgeFile {
  readonly app: string;
  /** Without any login that the address holds. */
  readonly source: string;
  private readonly work: string;
  private readonly inTurn = pLimit(1);

  constructor(
    folder: string,
    private readonly url = RELEASE_URL,
  ) {
    this.app = join(folder, APP);
    this.work = join(folder, 'work');
    this.source = url.replace(/\/\/[^/]*@/, '//');
  }

  get isInstalled(): boolean {
    return existsSync(join(this.app, 'Info.plist'));
  }

  /** Nothing is unpacked before it is checked, and a failure leaves an earlier bridge as it was. */
  install(sha256: string): Promise<void> {
    const clear = (): Promise<void> => rm(this.work, { recursive: true, force: true });
    return this.inTurn(async () => {
      await clear();
      await mkdir(this.work, { recursive: true });
      await this.replace(sha256).finally(clear);
    });
  }

  private async replace(sha256: string): Promise<void> {
    const zip = join(this.work, 'bridge.zip');
    const unpacked = join(this.work, 'new');
    // curl follows the host's settings for proxies, and Node's fetch does not.
    const args = ['-fsSL', '--max-filesize', String(MAX_BYTES), '-o', zip, '--url', this.url];
    const fetched = await runTool('curl', args, { timeoutMs: FETCH_MS });
    if (fetched.status !== 0)
      throw new RigyardError('unavailable', `${this.source} could not be fetched: ${wordsOf(fetched)}`);

    const hash = createHash('sha256');
    await pipeline(createReadStream(zip), hash);
    // The message does not give the file's own checksum, which would only be pasted back.
    if (hash.digest('hex') !== sha256)
      throw new RigyardError('invalid', `sha256: ${this.source} has another checksum, so it was not installed.`);

    const { status } = await runTool('unzip', ['-q', zip, '-d', unpacked]);
    if (status !== 0 || !existsSync(join(unpacked, APP, 'Info.plist')))
      throw new RigyardError('invalid', `${this.source} is not a zip file that holds ${APP}.`);
    if (existsSync(this.app)) await rename(this.app, join(this.work, 'old'));
    await rename(join(unpacked, APP), this.app);
  }
}
