import { createHash, randomBytes } from 'node:crypto';
import type { Clock } from '../../actors/host/clock.js';
import type { Vault } from '../../actors/host/vault.js';
import { isoTime } from '../../protocol/units.js';

/** Codes that are good once, for a short time, on any server. Each stands for some JSON. */
export class OneTimeCodes<Value> {
  private readonly prefix: string;
  private sweptAt = 0;

  constructor(
    private readonly services: { vault: Vault; clock: Clock },
    kind: string,
    private readonly lifeMs: number,
  ) {
    this.prefix = `voucher:${kind}:`;
  }

  async issue(value: Value, lead = ''): Promise<{ code: string; expires_at: string }> {
    const { vault, clock } = this.services;
    await this.sweep();
    const code = lead + randomBytes(32).toString('base64url');
    const expiresAt = clock.now() + this.lifeMs;
    await vault.put(this.nameOf(code), JSON.stringify({ value, expiresAt }));
    return { code, expires_at: isoTime(expiresAt) };
  }

  /** Undefined if it is unknown, used or expired. */
  async redeem(code: string): Promise<Value | undefined> {
    return this.unlessExpired(await this.services.vault.take(this.nameOf(code)));
  }

  private nameOf(code: string): string {
    return this.prefix + createHash('sha256').update(code).digest('hex');
  }

  private unlessExpired(text: string | undefined): Value | undefined {
    const { value, expiresAt }: { value?: Value; expiresAt: number } = JSON.parse(text ?? '{"expiresAt": 0}');
    return expiresAt > this.services.clock.now() ? value : undefined;
  }

  private async sweep(): Promise<void> {
    const { vault, clock } = this.services;
    if (Math.abs(clock.now() - this.sweptAt) < this.lifeMs) return;
    this.sweptAt = clock.now();
    for (const name of await vault.names(this.prefix))
      if (this.unlessExpired(await vault.get(name)) === undefined) await vault.remove(name);
  }
}
