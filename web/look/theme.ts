import { type CSSVariablesResolver, createTheme } from '@mantine/core';

export const MONOSPACE = 'ui-monospace, SFMono-Regular, Menlo, Consolas, "DejaVu Sans Mono", monospace';

export const theme = createTheme({
  fontFamily: 'Inter, system-ui, sans-serif',
  fontFamilyMonospace: MONOSPACE,
  headings: { fontWeight: '600', sizes: { h1: { fontSize: '1.25rem' }, h2: { fontSize: '0.95rem' } } },
  primaryColor: 'teal',
  primaryShade: 8,
  defaultRadius: 'md',
  respectReducedMotion: true,
  // White text has to be readable on the shade that fills buttons.
  colors: {
    teal: [
      '#e8f7f4',
      '#d0efe9',
      '#a3e0d4',
      '#72cfbe',
      '#4cc1ab',
      '#2fb39b',
      '#189c86',
      '#0f8573',
      '#0b7265',
      '#085a50',
    ],
    red: ['#fff1f1', '#ffe0e0', '#ffc2c2', '#ffa3a3', '#ff8585', '#f66666', '#e84c4c', '#d63838', '#c02828', '#a01d1d'],
    orange: [
      '#fff6e8',
      '#ffeacc',
      '#ffd699',
      '#ffc070',
      '#ffab45',
      '#f59324',
      '#dd7a0e',
      '#bd6208',
      '#9e4f05',
      '#7f3e03',
    ],
    dark: [
      '#e3e6e9',
      '#c3c8ce',
      '#9ea5ae',
      '#747c86',
      '#363c44',
      '#2b3037',
      '#21252b',
      '#181b20',
      '#131519',
      '#0e1013',
    ],
  },
  components: {
    Badge: { defaultProps: { variant: 'light', radius: 'sm', tt: 'none', fw: 500 } },
    Button: { defaultProps: { size: 'xs' } },
    Menu: { defaultProps: { withInitialFocusPlaceholder: false } },
    Modal: {
      defaultProps: {
        centered: true,
        closeButtonProps: { 'aria-label': 'Close' },
        attributes: { header: { role: 'none' } },
      },
      styles: { title: { fontWeight: 600 } },
    },
    Notification: { defaultProps: { closeButtonProps: { 'aria-label': 'Dismiss' } } },
    Tooltip: {
      defaultProps: { openDelay: 400, events: { hover: true, focus: true, touch: false }, multiline: true, maw: 320 },
    },
  },
});

export const variables: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    '--mantine-color-dimmed': '#5c6570',
    '--mantine-color-placeholder': '#6b7480',
    '--mantine-color-error': 'var(--mantine-color-red-8)',
    '--line': '#e3e6ea',
    '--well': '#f6f7f9',
  },
  dark: {
    '--mantine-color-placeholder': 'var(--mantine-color-dark-2)',
    '--mantine-color-error': 'var(--mantine-color-red-4)',
    '--line': 'var(--mantine-color-dark-5)',
    '--well': 'var(--mantine-color-dark-8)',
  },
});
