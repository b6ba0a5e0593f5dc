import { type ErrorCode, RigyardError } from '../protocol/errors.js';
import {
  type CustomImage,
  type ImageList,
  type ImageTask,
  imageNamed,
  type Pruned,
  type RegistryLogin,
  type RegistryLoginRequest,
} from '../protocol/images.js';
import type { TokenInfo } from '../protocol/principal.js';
import type { Endpoint } from './endpoint.js';
import { type Bytes, textOf } from './transport.js';

const POLL_MS = 300;

/** Leaving does not end the task: it goes on in the server. */
interface Following {
  signal?: AbortSignal;
  onStage?: (stage: string) => void;
}

/** One workspace's images. */
export class Images {
  readonly #endpoint: Endpoint;
  readonly #query: { workspace: string | undefined };

  /** @internal */
  constructor(endpoint: Endpoint, workspace: string | undefined) {
    this.#endpoint = endpoint;
    this.#query = { workspace };
  }

  list(): Promise<ImageList> {
    return this.#endpoint.call('GET', 'images', { query: this.#query });
  }

  /** With `for`, new rigs of that kind get it. */
  async pull(image: string, { for: kind, ...following }: Following & { for?: string } = {}): Promise<CustomImage> {
    const request = { query: this.#query, body: { image, for: kind } };
    return this.#follow(await this.#endpoint.call('POST', 'images', request), this.#query, following);
  }

  /** For an admin, pulls the image unless the workspace has it. Anyone else learns that when a rig opens. */
  async ensure(image: string, following: Following = {}): Promise<void> {
    const [{ images }, { kind, role }] = await Promise.all([this.list(), this.#endpoint.call<TokenInfo>('GET', 'me')]);
    if (!imageNamed(images, image) && kind === 'person' && (role === 'owner' || role === 'admin'))
      await this.pull(image, following);
  }

  /** A qcow2 disk becomes the desktop of every workspace. */
  async importDesktop(bytes: Bytes, following: Following = {}): Promise<CustomImage> {
    const body = { type: 'application/octet-stream', bytes };
    const reply = await this.#endpoint.raw('images/desktop', {}, { method: 'PUT', body, signal: following.signal });
    return this.#follow(JSON.parse(await textOf(reply)), {}, following);
  }

  /** New rigs of that kind get Rigyard's own image again. */
  async unset(kind: string): Promise<void> {
    await this.#endpoint.call('DELETE', `images/for/${encodeURIComponent(kind)}`, { query: this.#query });
  }

  /** Gives the whole name of what it removed. */
  async remove(image: string): Promise<string> {
    const query = { ...this.#query, image };
    return (await this.#endpoint.call<{ removed: string }>('DELETE', 'images', { query })).removed;
  }

  prune(): Promise<Pruned> {
    return this.#endpoint.call('POST', 'images/prune');
  }

  login(registry: string, body: RegistryLoginRequest): Promise<RegistryLogin> {
    return this.#endpoint.call('PUT', `registries/${encodeURIComponent(registry)}`, { query: this.#query, body });
  }

  logout(registry: string): Promise<RegistryLogin> {
    return this.#endpoint.call('DELETE', `registries/${encodeURIComponent(registry)}`, { query: this.#query });
  }

  async #follow(first: ImageTask, query: { workspace?: string }, { signal, onStage }: Following): Promise<CustomImage> {
    for (let task = first, told = ''; ; ) {
      const { image, error, stage } = task;
      if (image) return image;
      if (error) throw new RigyardError(error.code as ErrorCode, error.detail, error.guest_text);
      if (stage !== told) onStage?.((told = stage));
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      task = await this.#endpoint.call('GET', `images/tasks/${task.id}`, { query, signal });
    }
  }
}
