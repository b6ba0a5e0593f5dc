import { z } from 'zod';

export const OIDC_TABLE = z.strictObject({});
