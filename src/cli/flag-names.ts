import type { Command } from 'commander';

/** The flags that are not called as their field of the API is. */
const FLAGS: Record<string, string> = {
  add: '--allow',
  labels: '--label',
  host_ports: '--host-port',
  host_port: '--to',
  hosts: '--host',
  repositories: '--repository',
  phones: '--phone',
  expires_in: '--for',
  timeout_ms: '--timeout',
};

/** A refusal starts each of its parts with a field of the API. The person typed a flag of this command. */
export function withFlagNames(refusal: string, { options }: Command): string {
  return refusal.replaceAll(/(?<=^|; )([a-z_]+)(?:\.\d+)?(?=: )/g, (whole, field: string) => {
    const names = [`--${field.replaceAll('_', '-')}`, FLAGS[field]];
    return options.find(({ long }) => long && names.includes(long))?.long ?? whole;
  });
}
