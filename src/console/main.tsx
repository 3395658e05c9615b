import { QueryClientProvider } from '@tanstack/preact-query';
import { render } from 'preact';
import { App } from './app.tsx';
import { followLink } from './navigation.ts';
import { createQueryClient } from './polling.ts';

document.addEventListener('click', followLink);

render(
  <QueryClientProvider client={createQueryClient()}>
    <App />
  </QueryClientProvider>,
  document.getElementById('console') as HTMLElement,
);
