import { z } from 'zod';

export const BLOBS_TABLE = z.strictObject({});
