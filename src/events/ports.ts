import { z } from 'zod';

const port = z.object({ guest_port: z.number() });

export const PORT_EVENTS = {
  PortForwarded: port
    .extend({ host_port: z.number(), kept: z.boolean() })
    .describe("The rig's port is forwarded to the host's loopback. `kept` is true if a person added the forward"),
  PortShared: port.extend({ lan_port: z.number() }).describe('The port is open to the LAN'),
  PortUnshared: port.describe('The port is closed to the LAN again'),
  PortNamed: port.extend({ name: z.string().nullable() }).describe('The port is served under that name, or under none'),
  PortReleased: port.describe('The port is no longer forwarded'),
};
