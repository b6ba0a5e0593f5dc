/** Keeps text encrypted. Unlike an event, what is removed is gone. */
export interface Vault {
  /** Undefined if there is none, or if it was stored under another secret key. */
  get(name: string): Promise<string | undefined>;
  put(name: string, value: string): Promise<void>;
  /** Stores it unless there is one, and gives the one that stands. */
  add(name: string, value: string): Promise<string>;
  /** Returns it and removes it. Of those who race for it, one gets it. */
  take(name: string): Promise<string | undefined>;
  remove(name: string): Promise<void>;
  names(prefix: string): Promise<string[]>;
}
