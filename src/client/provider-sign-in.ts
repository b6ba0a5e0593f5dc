import type { Admitted, ProviderOffer, StartedAttempt, WorkspaceChoice } from '../protocol/provider-sign-in.js';
import { Endpoint } from './endpoint.js';

/** The steps by which the console signs a person in through the server's identity provider. They need no token. */
export class ProviderSignIn {
  readonly #endpoint: Endpoint;

  constructor(url: string) {
    this.#endpoint = new Endpoint(url, 'none');
  }

  /** Null if the server has no provider. */
  async offer(): Promise<ProviderOffer | null> {
    return (await this.#endpoint.call('GET /v1/sign-in/provider')).provider;
  }

  start(): Promise<StartedAttempt> {
    return this.#endpoint.call('POST /v1/sign-in/start');
  }

  /** `answer` is the query with which the provider sent the browser back. */
  finish(attempt: string, answer: string): Promise<Admitted | WorkspaceChoice> {
    return this.#endpoint.call('POST /v1/sign-in/finish', { body: { attempt, answer } });
  }

  choose(choice: string, workspace: string): Promise<Admitted> {
    return this.#endpoint.call('POST /v1/sign-in/choose', { body: { choice, workspace } });
  }
}
