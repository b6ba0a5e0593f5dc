import { z } from 'zod';

// The page's policy forbids what zod would try. This must run before any schema is made.
z.config({ jitless: true });
