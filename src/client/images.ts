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
import type { Endpoint } from './endpoint.js';
import { only } from './options.js';
import type { Bytes } from './transport.js';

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

  /** The images, and which kinds of rig use them. */
  list(): Promise<ImageList> {
    return this.#endpoint.call('GET /v1/images', { query: this.#query });
  }

  /** With `for`, new rigs of that kind get it. */
  async pull(image: string, options: Following & { for?: string } = {}): Promise<CustomImage> {
    const { for: kind, ...following } = only(options, 'for', 'signal', 'onStage');
    const request = { query: this.#query, body: { image, for: kind } };
    return this.#follow(await this.#endpoint.call('POST /v1/images', request), this.#query, following);
  }

  /** For an admin, pulls the image unless the workspace has it. Anyone else learns that when a rig opens. */
  async ensure(image: string, following: Following = {}): Promise<void> {
    only(following, 'signal', 'onStage');
    const [{ images }, { kind, role }] = await Promise.all([this.list(), this.#endpoint.call('GET /v1/me')]);
    if (!imageNamed(images, image) && kind === 'person' && (role === 'owner' || role === 'admin'))
      await this.pull(image, following);
  }

  /** A qcow2 disk becomes the desktop of every workspace. */
  async importDesktop(bytes: Bytes, following: Following = {}): Promise<CustomImage> {
    only(following, 'signal', 'onStage');
    const task = await this.#endpoint.call('PUT /v1/images/desktop', { bytes, signal: following.signal });
    return this.#follow(task, {}, following);
  }

  /** New rigs of that kind get Rigyard's own image again. */
  async unset(kind: string): Promise<void> {
    await this.#endpoint.call('DELETE /v1/images/for/:kind', { kind, query: this.#query });
  }

  /** Gives the whole name of what it removed. */
  async remove(image: string): Promise<string> {
    const query = { ...this.#query, image };
    return (await this.#endpoint.call('DELETE /v1/images', { query })).removed;
  }

  /** Removes cached images that nothing uses. */
  prune(): Promise<Pruned> {
    return this.#endpoint.call('POST /v1/images/prune');
  }

  /** Stores the workspace's login to a registry. */
  login(registry: string, body: RegistryLoginRequest): Promise<RegistryLogin> {
    return this.#endpoint.call('PUT /v1/registries/:registry', { registry, query: this.#query, body });
  }

  /** Removes that login. */
  logout(registry: string): Promise<RegistryLogin> {
    return this.#endpoint.call('DELETE /v1/registries/:registry', { registry, query: this.#query });
  }

  async #follow(first: ImageTask, query: { workspace?: string }, { signal, onStage }: Following): Promise<CustomImage> {
    for (let task = first, told = ''; ; ) {
      const { image, error, stage } = task;
      if (image) return image;
      if (error) throw new RigyardError(error.code as ErrorCode, error.detail, error.guest_text);
      if (stage !== told) onStage?.((told = stage));
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      task = await this.#endpoint.call('GET /v1/images/tasks/:id', { id: task.id, query, signal });
    }
  }
}
