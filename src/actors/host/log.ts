export interface Log {
  error(details: { err: unknown; rig?: string }, message: string): void;
}
