import '@mantine/core/styles.css';
import '@mantine/notifications/styles.css';
import '@xterm/xterm/css/xterm.css';
import './page.css';
import './screens.css';
import { MantineProvider } from '@mantine/core';
import { Notifications } from '@mantine/notifications';
import { QueryClientProvider } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { createRoot } from 'react-dom/client';
import { queries } from '../data/query-client.js';
import { CrashGuard } from './crash-guard.js';
import { theme, variables } from './theme.js';

export function mount(page: ReactNode): void {
  createRoot(document.getElementById('root') ?? document.body).render(
    <MantineProvider theme={theme} cssVariablesResolver={variables} defaultColorScheme="auto">
      <Notifications position="top-center" limit={3} />
      <QueryClientProvider client={queries}>
        <CrashGuard>{page}</CrashGuard>
      </QueryClientProvider>
    </MantineProvider>,
  );
}
